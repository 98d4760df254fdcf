"""Tells how a remote agent's turn ended: answered, crashed, or cut short."""

import re
from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing

from google.adk.events import Event

from evalkit._util.redaction import redact
from evalkit.adk.agents.target import AgentFault
from evalkit.adk.models.managed import is_hollow
from evalkit.core.transcript import Crash
from evalkit.remote.connection import STORE_BUSY, Undelivered, shorten
from evalkit.remote.protocol import Crashed, Json, Protocol

_EXCEPTION = re.compile(r"_?[A-Z]+[a-z]\w*")
"""As an event's error code, where a model's are in capitals."""
_ABORTED = "INVOCATION_ABORTED"

# Only the name of an exception crosses the wire.
_OF_A_PROVIDER = {
    *("ClientError", "ServerError", "_ResourceExhaustedError", "ResourceExhaustedError"),
    *("APIError", "APIConnectionError", "APITimeoutError", "APIStatusError", "OverloadedError"),
    *("RateLimitError", "ServiceUnavailableError", "InternalServerError", "BadGatewayError"),
    *("AuthenticationError", "PermissionDeniedError", "BadRequestError", "NotFoundError"),
    *("RefreshError", "DefaultCredentialsError", "TransportError", "Timeout", "TimeoutError"),
    *("ConnectError", "ConnectTimeout", "ReadError", "ReadTimeout", "RemoteProtocolError"),
    *("ClientConnectorError", "ClientOSError", "ServerDisconnectedError"),
}
_OF_GEMINI = re.compile(r"\b[45]\d\d [A-Z_]{7,}\.")


class TurnReader:
    def __init__(self, protocol: Protocol, outages: Collection[str] = ()) -> None:
        """`outages` names the exceptions which mean that a tool's backend is down."""
        self._outages = {"BackendDown", *(each.rpartition(".")[2] for each in outages)}
        self._breaks_on_crash = protocol.breaks_on_crash
        self._last: Event | None = None
        self._last_step: Event | None = None
        self._seen: set[str] = set()
        self._raised: Event | None = None
        """ADK reports an exception as an event, even where the agent then handles it."""
        self._unanswered: dict[str | None, str] = {}
        self._waits = False

    async def read(self, events: AsyncGenerator[Event, None]) -> AsyncGenerator[Event, None]:
        """Passes the events on. Raises `AgentFault` or `Undelivered` unless they are whole."""
        crash = None
        try:
            async with aclosing(events):
                async for event in events:
                    self._note(event)
                    if not (event is self._raised and self._unanswered):  # as a tool's may be
                        yield event
        except Crashed as error:
            crash = error
        except Undelivered:
            if not (self._raised and self._breaks_on_crash):
                raise
        if (raised := self._raised) and (crash is None or crash.kind == "TaskFailed"):
            crash = Crashed(raised.error_code or "", raised.error_message or "")
        if crash and not (crash.kind == "TaskFailed" and self._ended_on_error):
            raise self._blame(crash)
        if self._last is None:
            raise Undelivered("the agent answered with no event")
        if (last := self._last_step) and _is_from_model(last) and is_hollow(last):
            raise Undelivered("its model failed: the reply held no candidate")
        if not self._is_whole():
            raise Undelivered("the stream ended before the agent had answered")

    def check_stored(self, session: Json) -> None:
        """A proxy may end a stream neatly between two events. The session then holds more."""
        events, last = session.get("events") or [], self._last
        ids = [each.get("id") for each in events]
        if last is None or last.id not in ids:
            return
        # A store may order them by their times, which is not quite the order of the stream.
        for each in (e for e in events[ids.index(last.id) :] if e.get("id") not in self._seen):
            run = each.get("invocationId") or each.get("invocation_id")
            told = each.get("content") or each.get("errorCode") or each.get("error_code")
            if run == last.invocation_id and each.get("author") != "user" and told:
                raise Undelivered("the stream ended before the agent had finished")

    @property
    def _ended_on_error(self) -> bool:
        """As when a model's reply is blocked, which the transcript then tells."""
        return bool(self._last_step and self._last_step.error_code)

    def _note(self, event: Event) -> None:
        self._last = event
        self._seen.add(event.id)
        if event.error_code == _ABORTED:
            raise Undelivered("the server aborted the run")
        if not (event.content or event.error_code or event.output is not None):
            return
        code, said = event.error_code or "", event.error_message or ""
        is_exception = not event.content and (_EXCEPTION.fullmatch(code) or _OF_GEMINI.match(said))
        self._last_step, self._raised = event, event if is_exception else None
        self._waits |= bool(event.long_running_tool_ids)
        if not event.partial:
            self._unanswered |= {call.id: call.name or "" for call in event.get_function_calls()}
        for answer in event.get_function_responses():
            self._unanswered.pop(answer.id, None)

    def _is_whole(self) -> bool:
        last = self._last_step
        if last is None or last.error_code or last.actions.escalate or last.is_final_response():
            return True
        return self._waits and not (last.partial or last.get_function_calls())

    def _blame(self, crash: Crashed) -> Exception:
        tool = next(iter(self._unanswered.values()), None)
        if crash.kind in self._outages or STORE_BUSY in str(crash):
            return Undelivered(f"a backend is down: {shorten(crash)}")
        # In a tool only Gemini's own wording tells of a model, such as an `AgentTool`'s.
        if _OF_GEMINI.search(str(crash)) or (crash.kind in _OF_A_PROVIDER and not tool):
            return Undelivered(f"its model failed: {shorten(crash)}")
        site = f"tool {tool}" if tool else ""
        said = f"The agent raised {redact(str(crash))}{f' ({site})' if site else ''}"
        return AgentFault(said, Crash(type=crash.kind, site=site))


def _is_from_model(event: Event) -> bool:
    """A callback may end a turn with no parts on purpose."""
    return bool(event.usage_metadata or event.model_version or event.error_code)
