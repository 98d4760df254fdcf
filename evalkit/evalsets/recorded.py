"""The tool responses that an ADK evalset holds, each with the arguments of its call."""

from collections.abc import Iterator, Sequence
from typing import Any

from evalkit.core.case import Turn
from evalkit.core.stubs import RecordedCall
from evalkit.evalsets.record import Record, snake, uncommented


def read_recorded(turns: Sequence[Record]) -> list[list[RecordedCall]]:
    """For each turn. Nothing is refused here, since most exams never use a recorded response."""
    by_id: dict[str, dict[str, Any]] = {}  # a confirmed call is answered in a later turn
    recorded = []
    for turn in turns:
        steps = _fields(turn.values.get("intermediate_data"))
        unanswered = list(_find(steps, "tool_uses", "function_call"))
        by_id |= {str(call["id"]): call for call in unanswered if call.get("id")}
        found = []
        for response in _find(steps, "tool_responses", "function_response"):
            named = (call for call in unanswered if call["name"] == response["name"])
            call = by_id.get(str(response.get("id"))) or next(named, None)
            unanswered = [each for each in unanswered if each is not call]
            args = uncommented(call.get("args") or {}) if call else None
            result = uncommented(response.get("response"))
            found.append(RecordedCall(name=response["name"], args=args, response=result))
        recorded.append(found)
    return recorded


def write_steps(turns: Sequence[Turn]) -> list[dict[str, Any]]:
    """Each turn's `intermediate_data`. Ids tie a response to its call, where there is one."""
    calls = [
        [{"name": call.name} if call.any_args else call.model_dump() for call in turn.calls or []]
        for turn in turns
    ]
    steps = []
    for number, turn in enumerate(turns):
        responses: list[dict[str, Any]] = []
        for each in turn.recorded:
            result = each.response if isinstance(each.response, dict) else {"result": each.response}
            response = {"name": each.name, "response": result}
            earlier = (call for made in calls[number::-1] for call in made)
            alike = [c for c in earlier if (c["name"], c.get("args", {})) == (each.name, each.args)]
            if call := next((c for c in alike if "id" not in c), alike[0] if alike else None):
                response["id"] = call.setdefault("id", f"call-{number + 1}-{len(responses) + 1}")
            responses.append(response)
        steps.append({"tool_uses": calls[number]})
        if responses:
            steps[-1]["tool_responses"] = responses
    return steps


def _find(steps: dict[str, Any], listed: str, kind: str) -> Iterator[dict[str, Any]]:
    """The named calls or responses, from their own list or from the parts of events."""
    contents = (_fields(event.get("content")) for event in _objects(steps, "invocation_events"))
    parts = [_fields(part.get(kind)) for content in contents for part in _objects(content, "parts")]
    found = (*_objects(steps, listed), *parts)
    return (each for each in found if each.get("name") and isinstance(each["name"], str))


def _objects(owner: dict[str, Any], key: str) -> list[dict[str, Any]]:
    return list(map(_fields, owner[key])) if isinstance(owner.get(key), list) else []


def _fields(value: object) -> dict[str, Any]:
    return {snake(str(k)): item for k, item in value.items()} if isinstance(value, dict) else {}
