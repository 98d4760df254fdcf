"""The target that is an agent in this process, run by ADK's own Runner."""

import inspect
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field

from google.adk.agents import RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.apps import App
from google.adk.events import Event
from google.adk.runners import Runner
from google.adk.sessions import Session
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.telemetry.context import TelemetryConfig
from google.genai import types

from evalkit._util.errors import describe
from evalkit._util.exits import contain_exits
from evalkit._util.values import to_plain
from evalkit.adk.agents import adk_private
from evalkit.adk.agents.recorder import UnknownToolWatcher
from evalkit.adk.agents.services import Services, open_session
from evalkit.adk.agents.sites import report_crash
from evalkit.adk.agents.target import AgentFault, AttemptError
from evalkit.core.case import Case
from evalkit.core.crashes import explain, find_cause, locate
from evalkit.core.transcript import Crash
from evalkit.core.unseen import Unseen

_NO_EVENTS = GetSessionConfig(num_recent_events=0)


class InProcessTarget:
    def __init__(
        self, app: App, services: Services, steps: int, reset: Callable[[], object] | None = None
    ) -> None:
        """`app` is instrumented. `steps` caps the model calls that one message may take."""
        self.name = app.name
        self._app = app.model_copy(update={"plugins": [UnknownToolWatcher(), *app.plugins]})
        self._services = services
        self._steps = steps
        self._reset = reset

    @asynccontextmanager
    async def open(self, case: Case) -> AsyncIterator["_Session"]:
        if self._reset:
            await _reset_data(self._reset)
        runner, session = await open_session(self._app, case, earlier_events(case), self._services)
        yield _Session(self._app, runner, session, self._steps)


@dataclass
class _Session:
    app: App
    runner: Runner
    opened: Session
    steps: int
    unseen: Unseen = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.opened.id

    @property
    def earlier_events(self) -> list[Event]:
        return self.opened.events

    async def send(self, message: types.Content) -> AsyncGenerator[Event, None]:
        events = self.runner.run_async(
            user_id=self.opened.user_id,
            session_id=self.id,
            new_message=message,
            # Without one, ADK reads its telemetry settings from the environment at every step.
            run_config=RunConfig(max_llm_calls=self.steps, telemetry=TelemetryConfig()),
        )
        try:
            with contain_exits() as exits:
                async with aclosing(events):
                    async for event in events:
                        yield event
                        if exits:
                            break
        except Exception as error:
            if isinstance(find_cause(error), LlmCallsLimitExceededError):
                raise AgentFault(
                    f"The agent was still going after {self.steps} model calls (limits.steps)."
                ) from None
            raise AgentFault(*report_crash(error, self.app)) from error

    async def read_state(self) -> dict[str, object]:
        opened = self.opened
        try:
            now = await self.runner.session_service.get_session(
                app_name=opened.app_name,
                user_id=opened.user_id,
                session_id=self.id,
                config=_NO_EVENTS,
            )
            return dict(to_plain((now or opened).state))
        except Exception as error:  # ADK copies the session, and would fail so on the next message
            raise AgentFault(
                f"The agent left a session that ADK cannot read: {describe(error)}",
                Crash(type=type(error).__name__, site="session"),
            ) from None


def earlier_events(case: Case) -> list[Event]:
    return [
        adk_private.restored(Event.model_validate_json(json.dumps(each))) for each in case.events
    ]


async def _reset_data(reset: Callable[[], object]) -> None:
    try:
        with contain_exits():
            if inspect.isawaitable(done := reset()):
                await done
    except Exception as error:
        crash = locate(error).model_copy(update={"site": "reset_data"})
        raise AttemptError(f"reset_data() raised {explain(error)}", crash) from error
