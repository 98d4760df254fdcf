"""Writes down one turn: the calls, the answer, and what the agent did wrong."""

import time
from typing import Any

from google.adk.events import Event
from google.adk.plugins import BasePlugin
from google.adk.tools import BaseTool, ToolContext
from google.genai import types

from evalkit._util.values import to_plain
from evalkit.adk.agents.adk_private import is_unknown_tool, list_shown
from evalkit.adk.models import attempt_context
from evalkit.adk.models.calls import add_grounding, spoken
from evalkit.adk.tools.adk_private import CONFIRMATION
from evalkit.adk.tools.chain import Noted
from evalkit.adk.tools.nodes import find_tool
from evalkit.core.transcript import Exchange, ToolCall

CallsById = dict[tuple[bool, str | None], ToolCall]
"""By whether a call is nested, and its id."""


class TurnRecorder:
    def __init__(self, user: str, session_id: str, calls: CallsById) -> None:
        """`calls` is shared by an attempt's turns, since a call may be confirmed in the next."""
        self.exchange = Exchange(user=user)
        self.session_id = session_id
        self.authors: set[str] = set()
        self._fault: str | None = None
        self._silent: dict[str, Event] = {}
        """The error of each agent or node that gave no answer. A retry that succeeds ends it."""
        self._raised: set[str | None] = set()
        """The ids of the tool calls that raised."""
        self._calls = calls
        self._said: list[str] = []
        self._speakers: list[str] = []
        self._streaming: dict[str, int] = {}
        """For each author in the middle of a streamed text, its place in `_said`."""

    @property
    def fault(self) -> str | None:
        # A tool that ADK runs as a node also reports its exception as an event, though the agent
        # may handle it. If the agent does not, it crashes.
        errors = (
            each
            for each in self._silent.values()
            if not any(find_tool(each, call_id) for call_id in self._raised)
        )
        return self._fault or next(map(_describe_silence, errors), None)

    def record(self, event: Event) -> None:
        if event.author == "user":
            return
        self.authors.add(event.author)
        if not event.partial:
            self._record_step(event)
        self._record_said(event)

    def _record_said(self, event: Event) -> None:
        if text := spoken(event.content):
            at = self._streaming.pop(event.author, len(self._said))
            pieces = "".join(self._said[at : at + 1])
            if event.partial:
                self._streaming[event.author] = at
                self._said[at : at + 1] = [pieces + text]
            elif pieces.strip() in text:  # the whole text takes the place of its pieces
                self._said[at : at + 1] = [text]
            else:
                self._said.append(text)
        self._said += list_shown(event)
        self._speakers += [_speaker(event)] * (len(self._said) - len(self._speakers))
        self.exchange.keep_said(self._said)
        lines = zip(self._speakers, self._said, strict=True)
        self.exchange.speakers = [speaker for speaker, text in lines if text.strip()]

    def _record_step(self, event: Event) -> None:
        add_grounding(attempt_context.current().calls, event)
        for asked in event.get_function_calls():
            self.record_call(asked.id, asked.name or "", asked.args or {}, event.author)
        for answer in event.get_function_responses():
            self.record_result(answer.id, answer.response)
        parts = event.content.parts or [] if event.content else []
        # As in `adk eval`, the answer is the last final response that holds any text.
        final = any(part.text for part in parts) and event.is_final_response()
        if final:
            self.exchange.response = spoken(event.content)
        if event.error_code and not (final and self.exchange.response):
            self._silent[_speaker(event)] = event
        elif self._silent and (final or event.output is not None):
            self._silent.pop(_speaker(event), None)

    def record_call(
        self, call_id: str | None, name: str, args: object, agent: str, *, nested: bool = False
    ) -> None:
        now = time.time()
        call = ToolCall(
            name=name, args=to_plain(args), agent=agent, nested=nested, started=now, ended=now
        )
        if name == CONFIRMATION and isinstance(
            asked := call.args.get("originalFunctionCall"), dict
        ):
            asked.pop("id", None)  # it is random, and would keep a grader's reply from being reused
        self._calls[nested, call_id] = call
        self.exchange.tool_calls.append(call)

    def record_result(self, call_id: str | None, result: object, *, nested: bool = False) -> None:
        if call := self._calls.get((nested, call_id)):
            call.result, call.ended = to_plain(result), time.time()
            if is_unknown_tool(result):
                self.record_unknown_tool(call.name, call.agent)

    def record_reply(self, parts: list[types.Part]) -> None:
        """What the client answered, for the calls that have no result of their own."""
        for answer in filter(None, (part.function_response for part in parts)):
            if (call := self._calls.get((False, answer.id))) and call.result is None:
                call.result = to_plain(answer.response)

    def record_seconds(self, ran: Noted) -> None:
        """Notes how long the calls took that really ran. It leaves those of no event so far."""
        for call_id, call in [ran.pop(0) for _ in range(len(ran))]:
            if found := self._find_call(call_id, call.name):
                found.seconds = call.seconds
            else:
                ran.append((call_id, call))

    def record_answered(self, withheld: Noted, ran: Noted) -> None:
        """Marks the calls that did not reach their tool, and adds those that no event told of."""
        self.record_seconds(ran)
        untold = {id(call): call for _, call in ran}  # a backend's call is in both lists
        for call_id, call in withheld:
            if found := self._find_call(call_id, call.name):
                found.stubbed, found.transient = call.stubbed, call.transient
            else:
                untold[id(call)] = call
        for call in untold.values():  # by a workflow's tool node, or the agent's own code
            call.nested, call.started, call.ended = True, time.time(), time.time()
            call.result = to_plain(call.result)
            self.exchange.tool_calls.append(call)
        withheld.clear()
        ran.clear()

    def record_raised(self, call_id: str | None) -> None:
        self._raised.add(call_id)

    def record_unknown_tool(self, name: str, agent: str) -> None:
        self._fault = f"{agent} called {name}, a tool that it does not have."

    def _find_call(self, call_id: str | None, name: str) -> ToolCall | None:
        known = (self._calls.get((nested, call_id)) for nested in (False, True))
        return next((each for each in known if each and each.name == name), None)


# An `AgentTool` runs its agent in a session of its own and keeps that session's events to itself,
# so the calls made there are recorded by tool callbacks.


def record_nested_call(tool: BaseTool, args: dict[str, Any], tool_context: ToolContext) -> None:
    _note_if_unknown(tool, tool_context)  # an `AgentTool` may run without the app's plugins
    recorder = attempt_context.current().recorder
    if recorder and tool_context.session.id != recorder.session_id:
        call_id = tool_context.function_call_id
        recorder.record_call(call_id, tool.name, args, tool_context.agent_name, nested=True)


def record_nested_result(
    tool: BaseTool, args: dict[str, Any], tool_context: ToolContext, tool_response: object
) -> None:
    recorder = attempt_context.current().recorder
    if recorder and tool_context.session.id != recorder.session_id:
        result = tool_response if isinstance(tool_response, dict) else {"result": tool_response}
        recorder.record_result(tool_context.function_call_id, result, nested=True)


class UnknownToolWatcher(BasePlugin):
    """Sees a call of a tool that the agent lacks, or that raises, before a callback answers it."""

    def __init__(self) -> None:
        super().__init__(name="evalkit_unknown_tools")

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> None:
        _note_if_unknown(tool, tool_context)

    async def on_tool_error_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        error: BaseException,
    ) -> None:
        _note_if_unknown(tool, tool_context)
        if recorder := attempt_context.current().recorder:
            recorder.record_raised(tool_context.function_call_id)


def _note_if_unknown(tool: BaseTool, tool_context: ToolContext) -> None:
    # ADK hands callbacks a bare `BaseTool`, which cannot run, in place of one that it cannot find.
    if type(tool) is BaseTool and (recorder := attempt_context.current().recorder):
        recorder.record_unknown_tool(tool.name, tool_context.agent_name)


def _describe_silence(event: Event) -> str:
    code = getattr(event.error_code, "value", event.error_code)
    detail = f": {event.error_message}" if event.error_message else ""
    return f"The model gave no answer ({code}{detail})."


def _speaker(event: Event) -> str:
    """A workflow's function nodes all sign with its name, and differ only in their path."""
    return event.node_info.name or event.author
