"""Each model call's input and output as chat messages, which MLflow shows as a conversation.

A run stores no requests. It has each call's system instruction and tools as they were sent, and
the conversation is rebuilt from the transcript.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalkit._util.adk_private import FRAMEWORK_CALLS
from evalkit.core.case import Case
from evalkit.core.transcript import Exchange, ModelCall, ToolCall, Transcript

# Every call repeats the conversation so far, so without these a trace would grow as its square.
LONGEST_MESSAGE = 10_000
MOST_MESSAGES = 40

Message = dict[str, Any]


@dataclass(frozen=True)
class Chat:
    call: ModelCall
    messages: list[Message]
    reply: Message


def rebuild_chats(case: Case, transcript: Transcript) -> Iterator[Chat]:
    """One for each model call, in order."""
    session = [message for event in case.events for message in _read_event(event)]
    numbers = {id(tool): n for n, tool in enumerate(transcript.tool_calls, 1)}
    for index, turn in enumerate(transcript.turns):
        parts = case.turns[index].parts if index < len(case.turns) else None
        session.append(_make_message("user", _read_parts(parts) if parts else turn.user))
        # The agent of an `AgentTool` has a session of its own for each call of the tool.
        inner: dict[int, list[Message]] = {}
        for call, tools in _pair_calls(turn):
            seen = session
            if outer := _find_agent_tool(call, turn):
                asked = outer.args.get("request", outer.args)
                seen = inner.setdefault(id(outer), [_make_message("user", asked)])
            by_id = {f"call_{numbers[id(tool)]}": tool for tool in tools}
            reply = _make_reply(call, by_id)
            system = [_make_message("system", call.instruction)] if call.instruction else []
            yield Chat(call, [*system, *_keep_last(seen)], reply)
            seen.append(reply)
            seen += (
                _make_message("tool", tool.result) | {"tool_call_id": key}
                for key, tool in by_id.items()
            )


def declare_tools(call: ModelCall) -> list[dict[str, Any]]:
    """The tools that the model was offered, in MLflow's shape. A built-in one has just a name."""
    functions = []
    for tool in call.tools or []:
        functions += [{"name": kind} for kind in tool if kind != "function_declarations"]
        for each in tool.get("function_declarations", []):
            schema = each.get("parameters_json_schema") or each.get("parameters")
            about = {"name": each.get("name", ""), "description": each.get("description", "")}
            functions.append(about | ({"parameters": schema} if schema else {}))
    return [{"type": "function", "function": each} for each in functions]


def _pair_calls(turn: Exchange) -> list[tuple[ModelCall, list[ToolCall]]]:
    """A tool was asked for by the last reply that its agent had before it started."""
    pairs: list[tuple[ModelCall, list[ToolCall]]] = [(call, []) for call in turn.model_calls]
    for tool in turn.tool_calls:
        earlier = (
            tools
            for call, tools in reversed(pairs)
            if call.agent == tool.agent and call.ended <= tool.started
        )
        if tool.name not in FRAMEWORK_CALLS:
            next(earlier, []).append(tool)
    return pairs


def _find_agent_tool(call: ModelCall, turn: Exchange) -> ToolCall | None:
    running = (
        tool
        for tool in reversed(turn.tool_calls)
        if tool.name == call.agent != tool.agent and tool.started <= call.started
    )
    return next(running, None)


def _make_reply(call: ModelCall, tools: Mapping[str, ToolCall]) -> Message:
    asked = [_make_tool_call(key, tool.name, tool.args) for key, tool in tools.items()]
    return _make_message("assistant", call.text) | ({"tool_calls": asked} if asked else {})


def _make_tool_call(call_id: str, name: str, args: object) -> dict[str, Any]:
    function = {"name": name, "arguments": _as_text(args)}
    return {"id": call_id, "type": "function", "function": function}


def _make_message(role: str, content: object) -> Message:
    return {"role": role, "content": _as_text(content)}


def _as_text(value: object) -> str:
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False)
    if (rest := len(value) - LONGEST_MESSAGE) > 0:
        return f"{value[:LONGEST_MESSAGE]}\n[{rest:,} more characters are in the run folder]"
    return value


def _keep_last(messages: list[Message]) -> list[Message]:
    if (rest := len(messages) - MOST_MESSAGES) > 1:
        return [_make_message("user", f"[{rest:,} earlier messages]"), *messages[rest:]]
    return messages


def _read_event(event: Mapping[str, Any]) -> Iterator[Message]:
    """One of the ADK events that a case's session begins with."""
    parts = (event.get("content") or {}).get("parts") or []
    asked = [
        _make_tool_call(call.get("id") or call.get("name"), call.get("name"), call.get("args", {}))
        for part in parts
        if (call := _get(part, "function_call"))
    ]
    if (text := _read_parts(parts)) or asked:
        role = "user" if event.get("author") == "user" else "assistant"
        yield _make_message(role, text) | ({"tool_calls": asked} if asked else {})
    for answer in filter(None, (_get(part, "function_response") for part in parts)):
        call_id = answer.get("id") or answer.get("name")
        yield _make_message("tool", answer.get("response")) | {"tool_call_id": call_id}


def _read_parts(parts: Sequence[Mapping[str, Any]]) -> str:
    lines = []
    for part in parts:
        if file := _get(part, "inline_data") or _get(part, "file_data"):
            lines.append(_name_attachment(file))
        elif part.get("text") and not part.get("thought"):
            lines.append(part["text"])
    return "\n".join(lines)


def _name_attachment(file: Mapping[str, Any]) -> str:
    facts = (_get(file, "mime_type"), _get(file, "display_name"))
    return f"[attachment: {' '.join(map(str, filter(None, facts)))}]"


def _get(data: Mapping[str, Any], name: str) -> Any:
    """google-genai's JSON spells a field in either way."""
    first, second = name.split("_")
    return data.get(name) or data.get(first + second.title())
