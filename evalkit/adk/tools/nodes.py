"""What a tool did that ADK ran as a node: a generator, a `FunctionNode` or a `Workflow`.

Such a tool has a context of its own. Its messages, changes and requests for input reach the session
as events, on a branch that is named for its call.
"""

import re
from collections.abc import AsyncIterator, Iterator
from typing import Any, Self

from google.adk.agents.context import Context
from google.adk.events import Event, EventActions
from google.adk.tools import ToolContext
from google.adk.workflow import FunctionNode
from google.genai import types
from pydantic import BaseModel, ConfigDict

from evalkit._util.values import to_plain
from evalkit.adk.tools import adk_private

_ACTIONS = {"state_delta", "transfer_to_agent", "escalate", "skip_summarization"}


class NodeEvent(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    author: str
    content: types.Content | None = None
    actions: dict[str, Any] = {}
    artifacts: dict[str, types.Part] = {}
    waits_for: list[str] = []
    """The ids of its requests for input."""

    @classmethod
    async def observe(cls, event: Event, context: ToolContext) -> Self:
        saved = {name: await context.load_artifact(name) for name in event.actions.artifact_delta}
        actions = {name: value for name in _ACTIONS if (value := getattr(event.actions, name))}
        return cls(
            author=event.author,
            content=event.content,
            actions=to_plain(dict(sorted(actions.items()))),
            artifacts={name: part for name, part in saved.items() if part},
            waits_for=sorted(event.long_running_tool_ids or ()),
        )

    async def repeat(self, context: Context) -> Event:
        for name, part in self.artifacts.items():
            await context.save_artifact(name, part)
        context.event_author = self.author
        return Event(
            content=self.content,
            actions=EventActions(
                **{name: self.actions[name] for name in _ACTIONS & {*self.actions}}
            ),
            long_running_tool_ids=set(self.waits_for) or None,
        )


class NodeRun(BaseModel):
    """From the call, or from the answer that resumed it, to its end or its next request."""

    tool: str
    events: list[NodeEvent]

    @classmethod
    async def observe(cls, context: ToolContext) -> Self | None:
        """`None` for a tool that is no node, or that gave nothing but its result."""
        events = list(_find_latest(context))[::-1]
        seen = [await NodeEvent.observe(each, context) for each in events]
        kept = [each for each in seen if each.content or each.actions or each.artifacts]
        return (
            cls(tool=find_tool(events[0], context.function_call_id), events=kept) if kept else None
        )

    async def repeat(self, context: ToolContext) -> None:
        """Pauses the call where the tool did, if that asked for input."""

        async def emit(ctx: Context) -> AsyncIterator[Event]:
            for each in self.events:
                yield await each.repeat(ctx)
            if not any(each.waits_for for each in self.events):
                yield Event(output={})  # so that a resume finds the node finished

        name = re.sub(r"\W|^(?=\d)", "_", self.tool)
        node = FunctionNode(func=emit, name=name, rerun_on_resume=True)
        await adk_private.run_as_tool(node, self.tool, {}, context)


def find_tool(event: Event, call_id: str | None) -> str:
    """The tool's name if the event is on or below this call's branch, `TOOL@ID`. Else empty."""
    found = re.search(rf"([^.@]+)@{re.escape(call_id or '')}(\.|$)", event.branch or "")
    return found[1] if found else ""


def waits_for_input(context: ToolContext) -> bool:
    """Whether a paused call waits only for input that its own code asked for.

    A confirmation that ADK asks for is asked anew in a replay, and a login is never stored.
    """
    asked = [
        (event, call)
        for event in _find_latest(context)
        for call in event.get_function_calls()
        if call.id in (event.long_running_tool_ids or ())
    ]
    return bool(asked) and all(
        call.name == adk_private.INPUT_REQUEST and not _is_own_confirmation(event, context)
        for event, call in asked
    )


def list_answers(context: ToolContext) -> list[Any]:
    """The user's answers to this call's requests, on which its result depends."""
    asked: set[str | None] = set()
    answers = []
    for event in context.session.events:
        if event.author == "user":
            given = event.get_function_responses()
            answers += [to_plain(each.response) for each in given if each.id in asked]
        elif find_tool(event, context.function_call_id):
            asked |= event.long_running_tool_ids or set()
        elif _makes_call(event, context):  # a server may use an id again
            asked, answers = set(), []
    return answers


def _find_latest(context: ToolContext) -> Iterator[Event]:
    """The call's events since it was made or resumed, the newest first."""
    for event in reversed(context.session.events):
        if event.author == "user":
            if event.get_function_responses():
                return
        elif find_tool(event, context.function_call_id):
            yield event
        elif _makes_call(event, context):
            return


def _makes_call(event: Event, context: ToolContext) -> bool:
    return any(call.id == context.function_call_id for call in event.get_function_calls())


def _is_own_confirmation(event: Event, context: ToolContext) -> bool:
    """As opposed to that of a node within a workflow, which the workflow's stand-in would skip."""
    ids = event.long_running_tool_ids or ()
    confirms = any(each.startswith(adk_private.NODE_CONFIRMATION_ID) for each in ids)
    return confirms and event.node_info.name == find_tool(event, context.function_call_id)
