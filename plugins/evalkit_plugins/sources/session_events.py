"""A session's events, retold as the rows that the analytics plugin would have written."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from google.adk.events import Event
from google.genai import types

from evalkit.grading import text_of
from evalkit_plugins.sources.adk_private import NO_CONTENT, QUOTA_ERROR

Columns = dict[str, Any]

_REFUSALS = {
    *(each.value for each in (*types.FinishReason, *types.BlockedReason)),
    NO_CONTENT,
}
_ENDLESS_LOOP = "LlmCallsLimitExceededError"
# A model's, even while a tool is running: the tool is then an agent.
_PROVIDER_ERRORS = {
    "ClientError",
    "ServerError",
    QUOTA_ERROR,
    "APIConnectionError",
    "APITimeoutError",
    "InternalServerError",
    "RateLimitError",
    "ServiceUnavailableError",
}


def as_rows(
    events: Sequence[Event], app: str, final: dict[str, Any], changed: set[str]
) -> Iterator[Columns]:
    """`final` is the state as it is now, of which other sessions have `changed` some keys.

    ADK overwrites state in place, so a changed key's first value is lost, if it had one.
    """
    changed = changed | {key for event in events for key in event.actions.state_delta}
    state = {key: value for key, value in final.items() if key not in changed}
    for invocation, group in groupby(_not_rewound(events), lambda event: event.invocation_id):
        turn = list(group)
        has_words = any(event.content for event in turn)
        pending: set[str | None] = set()
        for event in turn:
            state = state | event.actions.state_delta
            if not has_words:  # a client's change of state, or a summary of older events
                continue
            metadata = {
                "app_name": app,
                "state": state,
                "unknown_state": sorted(changed - {*state}),
            }
            rows = list(_rows(event, pending))
            if event is turn[-1] and event.author != "user" and event.is_final_response():
                rows.append({"event_type": "INVOCATION_COMPLETED"})
            for number, row in enumerate(rows):
                yield row | {
                    "event_id": f"{event.id}/{number}",
                    "timestamp": event.timestamp,
                    "invocation_id": invocation,
                    "agent": event.author,
                    "attributes": row.get("attributes", {}) | {"session_metadata": metadata},
                }


def _not_rewound(events: Sequence[Event]) -> list[Event]:
    kept: list[Event] = []
    for event in events:
        if target := event.actions.rewind_before_invocation_id:
            ids = [each.invocation_id for each in kept]
            kept = kept[: ids.index(target)] if target in ids else kept
        else:
            kept.append(event)
    return kept


def _rows(event: Event, pending: set[str | None]) -> Iterator[Columns]:
    """`pending` holds the calls of this turn that have no result yet."""
    parts = (event.content.parts if event.content else None) or []
    if event.author == "user":
        if parts:
            yield {"event_type": "USER_MESSAGE_RECEIVED", "content_parts": list(map(_part, parts))}
        return
    text = text_of(event.content)
    if text and (calls := event.get_function_calls()):
        said = f"text: '{text}' | call: {calls[0].name}"
        yield {"event_type": "LLM_RESPONSE", "content": {"response": said}}
    for call in event.get_function_calls():
        pending.add(call.id)
        content = {"tool": call.name, "args": call.args}
        yield {"event_type": "TOOL_STARTING", "span_id": call.id, "content": content}
    for result in event.get_function_responses():
        pending.discard(result.id)
        content = {"tool": result.name, "result": result.response}
        yield {"event_type": "TOOL_COMPLETED", "span_id": result.id, "content": content}
    if event.long_running_tool_ids:
        yield {"event_type": "TOOL_PAUSED"}
    elif text and event.is_final_response():
        yield {"event_type": "AGENT_RESPONSE", "content": {"response": f"text: '{text}'"}}
    elif event.error_code:
        yield from _error(event.error_code, event.error_message, in_a_tool=bool(pending))


def _error(code: str, message: str | None, *, in_a_tool: bool) -> Iterator[Columns]:
    """An event names the exception and not who raised it. In doubt, the agent is not blamed."""
    if code in _REFUSALS:
        attributes = {"finish_reason": code}
        yield {"event_type": "LLM_RESPONSE", "error_message": message, "attributes": attributes}
    elif code == _ENDLESS_LOOP or (in_a_tool and code not in _PROVIDER_ERRORS):
        yield {"event_type": "NODE_ERROR", "content": {"error_code": code}}
        yield {"event_type": "INVOCATION_ERROR", "error_message": message}
    else:
        yield {"event_type": "LLM_ERROR", "error_message": f"{code}: {message or 'no message'}"}


def _part(part: types.Part) -> Columns:
    if part.text is None:
        return {"mime_type": "application/octet-stream"}
    return {"mime_type": "text/plain", "text": part.text}
