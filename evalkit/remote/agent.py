"""The target that is an agent at an address."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager

from google.adk.events import Event
from google.genai import types

from evalkit._util.digest import digest
from evalkit._util.errors import CapReached, ProviderError
from evalkit._util.phrases import counted
from evalkit._util.stopwatch import waiting
from evalkit.adk.agents.in_process import earlier_events
from evalkit.adk.agents.target import AgentFault, AttemptError
from evalkit.adk.agents.under_test import SECONDS_TO_CLOSE
from evalkit.adk.models import attempt_context
from evalkit.adk.models.calls import count_tokens, spoken
from evalkit.adk.models.managed import OUTAGE
from evalkit.adk.models.usage_tracker import UsageTracker
from evalkit.core.case import Case
from evalkit.core.transcript import ModelCall
from evalkit.core.unseen import Unseen
from evalkit.core.usage import Usage
from evalkit.remote.connection import Undelivered
from evalkit.remote.discovery import MEND_CREDENTIALS
from evalkit.remote.protocol import Handle, Profile, Protocol
from evalkit.remote.turn import TurnReader
from evalkit.store.agent_version import AgentVersion
from evalkit.store.records import ModelInUse

_ADDED_BY_ADK = {
    *("transfer_to_agent", "set_model_response", "finish_task"),
    *("adk_request_confirmation", "adk_request_credential", "adk_request_input"),
}


class RemoteAgent:
    def __init__(self, protocol: Protocol, tracker: UsageTracker, outages: Collection[str]) -> None:
        """`outages` is `tools.backend_errors`."""
        self.protocol = protocol
        self.tracker = tracker
        self.outages = outages
        self.profile = protocol.profile
        self.name, self.url = protocol.profile.name, protocol.url
        self.unseen: Unseen = {"cost": "the agent pays for its model elsewhere"}
        self.unseen |= self.profile.unseen
        if why := self.unseen.get("inner_calls"):
            self.unseen["tokens"] = why
        self._failures = 0
        """In a row."""
        self._removals: set[asyncio.Task[None]] = set()
        self._left_behind = 0

    @property
    def in_use(self) -> ModelInUse:
        source = self.protocol.connection.credentials.source
        return ModelInUse(
            role="agent", name=f"that of {self.name}", address=self.url, credentials=source
        )

    @property
    def version(self) -> AgentVersion:
        """As far as the server shows it."""
        shown = self.profile
        files, texts, tools = (
            {name: digest(value) for name, value in each.items()}
            for each in (shown.details, shown.instructions, shown.tools)
        )
        return AgentVersion(agent=self.name, files=files, texts=texts, tools=tools)

    @asynccontextmanager
    async def open(self, case: Case) -> AsyncIterator["_Session"]:
        # A user of its own too, since `user:` state and memory outlive a session.
        with self.reaching("No session could be opened"):
            handle = await self.protocol.create(f"evalkit-{uuid.uuid4().hex}", case)
        try:
            yield _Session(self, handle, case)
        finally:
            # Beside the next attempt, which need not wait for it.
            self._removals.add(removal := asyncio.create_task(self._remove(handle)))
            removal.add_done_callback(self._removals.discard)

    async def _remove(self, handle: Handle) -> None:
        try:
            async with asyncio.timeout(SECONDS_TO_CLOSE):
                await self.protocol.delete(handle)
        except (Undelivered, TimeoutError) as error:
            self._left_behind += getattr(error, "status", None) != 404

    @contextmanager
    def reaching(self, what: str) -> Iterator[None]:
        """Makes a failed request the attempt's error, and ends a run that cannot go on."""
        try:
            yield
        except Undelivered as error:
            message = f"{what} at {self.url}: {str(error).rstrip('.')}."
            refused = error.status in (400, 413, 422)
            failure = ProviderError(message, kind="refused" if refused else "outage")
            attempt_context.current().failure = failure
            self._failures += not refused
            # As at a spent cap, the conversations under way may finish.
            if error.status in (401, 403):
                self.tracker.halt = self.tracker.halt or CapReached(f"{message} {MEND_CREDENTIALS}")
            elif self._failures >= OUTAGE:
                stop = CapReached(f"{OUTAGE} attempts in a row failed. {message}")
                self.tracker.halt = self.tracker.halt or stop
            raise AttemptError(message) from None

    def note_answer(self) -> None:
        self._failures = 0

    async def close(self) -> str | None:
        """Gives what the user should know."""
        await asyncio.gather(*self._removals)
        await self.protocol.connection.aclose()
        left = counted(self._left_behind, "session")
        return f"{left} could not be removed from {self.url}." if self._left_behind else None


class _Session:
    def __init__(self, agent: RemoteAgent, handle: Handle, case: Case) -> None:
        self.id = handle.id
        self.earlier_events = earlier_events(case)
        self.unseen = dict(agent.unseen)
        self._agent = agent
        self._handle = handle

    async def send(self, message: types.Content) -> AsyncGenerator[Event, None]:
        agent = self._agent
        turn = TurnReader(agent.protocol, agent.outages)
        events = turn.read(agent.protocol.send(self._handle, message))
        # Even where no call of its model shows, the agent is not free.
        agent.tracker.count("agent", Usage(cost_by_model={agent.in_use.name: None}))
        steps, since = agent.tracker.limits.steps, time.time()
        with agent.reaching("The turn did not finish"):
            async with aclosing(events):
                async for event in events:
                    if not event.partial:
                        self._note_hidden_work(event)
                        steps -= self._note_model_call(event, since)
                        since = time.time()
                    yield event
                    if steps < 0:
                        most = agent.tracker.limits.steps
                        raise AgentFault(
                            f"The agent was still going after {most} model calls (limits.steps)."
                        )
            with waiting():
                stored = await agent.protocol.read(self._handle)
            if stored:
                turn.check_stored(stored)
                self._handle.state = stored.get("state") or {}
        agent.note_answer()

    async def read_state(self) -> dict[str, object]:
        return dict(self._handle.state)

    def _note_hidden_work(self, event: Event) -> None:
        if why := _find_hidden_work(event, self._agent.profile):
            self.unseen.setdefault("inner_calls", why)
            self.unseen.setdefault("tokens", why)

    def _note_model_call(self, event: Event, started: float) -> bool:
        if event.usage_metadata is None:
            if event.content and event.content.role == "model" and not event.long_running_tool_ids:
                self.unseen.setdefault("tokens", "a reply came with no count")
            return False
        used, name = count_tokens(event), self._agent.in_use.name
        call = ModelCall(
            model=event.model_version or name,
            agent=event.author,
            text=spoken(event.content),
            input_tokens=used.input_tokens,
            output_tokens=used.output_tokens,
            started=started,
            ended=time.time(),
        )
        attempt_context.current().calls.append(call)
        answered_by = {event.model_version: 1} if event.model_version else {}
        booked = {"calls": 1, "answered_by": answered_by}
        self._agent.tracker.count("agent", used.model_copy(update=booked))
        return True


def _find_hidden_work(event: Event, profile: Profile) -> str | None:
    """Why calls may have been made that no event names."""
    called = {call.name or "" for call in event.get_function_calls()}
    hiding = sorted(called & profile.agent_tools)
    # Such as a remote sub-agent, or a workflow, which signs for its nodes, even silent ones.
    *above, _ = (step.partition("@")[0] for step in event.node_info.path.split("/"))
    has_worked = event.content or event.output is not None or event.author in above
    if has_worked and event.author not in (*profile.instructions, "user"):
        hiding.append(event.author)
    if hiding:
        return f"the server does not show what happens inside {hiding[0]}"
    # The server lists a toolset outside any session, and without its prefix.
    if unlisted := sorted(called - profile.tools.keys() - _ADDED_BY_ADK):
        return f"the server does not list {unlisted[0]}, which may be an agent or a renamed tool"
    return None
