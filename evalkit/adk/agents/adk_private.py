"""What this package takes from ADK without a promise. tests/adk fails when it moves."""

import json
from collections.abc import Iterator
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event

from evalkit._util import adk_version


def is_unknown_tool(result: Any) -> bool:
    """Whether this is ADK's own answer to a call of a tool that the agent does not have."""
    error = result.get("error") if isinstance(result, dict) else None
    return isinstance(error, str) and "no tool with that name is available" in error


def list_shown(event: Event) -> Iterator[str]:
    """What a client shows the user besides text: ADK's questions, and a tool's last word."""
    for call in event.get_function_calls():
        match call.name, call.args or {}:
            case "adk_request_input", args:
                yield from map(_as_text, filter(None, [args.get("message"), args.get("payload")]))
            case "get_user_choice", {"options": list(options)}:
                yield "\n".join(map(_as_text, options))
            case "adk_request_confirmation", {"toolConfirmation": {"hint": str(hint)}}:
                yield "" if hint.startswith("Please approve or reject the tool call") else hint
    parts = event.content.parts or [] if event.content else []
    waits = event.actions.requested_tool_confirmations or event.actions.requested_auth_configs
    if event.actions.skip_summarization and not (waits or any(part.text for part in parts)):
        for answer in event.get_function_responses():
            result = answer.response or {}
            if shown := result["result"] if result.keys() == {"result"} else result:
                yield _as_text(shown)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def is_graph_part(value: object) -> bool:
    """A workflow's graph, or an edge of it."""
    return type(value).__module__ == "google.adk.workflow._graph"


def replace_agent(context: CallbackContext, agent: LlmAgent) -> None:
    """Has the agent that is about to run take its model and tools from this one."""
    context._invocation_context.agent = agent


def restored(event: Event) -> Event:
    """An event marked as history from outside the session, as `adk eval` marks it."""
    if not adk_version.at_least("2.11"):  # which has no such mark
        return event
    from google.adk.events._internal_metadata import mark_restored

    return mark_restored(event)
