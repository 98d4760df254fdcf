"""ADK's two older formats: a list of named conversations, and one conversation as a list."""

from pathlib import Path
from typing import Any

from evalkit._util.files import read_data
from evalkit.core.case import Case, ExpectedCall, Turn
from evalkit.core.stubs import RecordedCall
from evalkit.evalsets.adk import SESSION, read_session
from evalkit.evalsets.record import Record, Shape, snake, uncommented

_STARTS = ("initial_session", "initial_state")
_ANSWERS = ("answer", "expected", "expected_answer", "expected_output", "expected_response")
_TOOLS = ("expected_tools", "expected_tool_calls", "tool_calls", "tool_use", "tool_uses")

_ONLY = "This format of ADK's has only a turn's 'reference' and 'expected_tool_use'."

GROUP = Shape(
    ("name", "data", *_STARTS),
    open=True,
    calls_go="a turn's 'expected_tool_use'",
    expectations_go=f"{_ONLY} For more, use an evalset.",
)
TURN = Shape(
    ("query", "reference", "expected_tool_use", *_STARTS),
    unused=("expected_intermediate_agent_responses",),  # which ADK writes and never checks
    open=True,
    mistakes=dict.fromkeys((*_ANSWERS, "ground_truth", "final_response"), "reference")
    | dict.fromkeys(_TOOLS, "expected_tool_use"),
    calls_go="'expected_tool_use'",
    expectations_go=f"{_ONLY} If each item is a case of a table, rename 'query' to 'prompt'.",
)
CALL = Shape(
    ("tool_name", "tool_input"),
    open=True,
    mistakes=dict.fromkeys(("args", "arguments", "input", "tool_args"), "tool_input"),
    calls_go="'tool_input'",
)

# What ADK's samples and other tools keep beside a call, and is known not to be its arguments.
_BESIDE_A_CALL = (
    *("mock_tool_output", "tool_output", "output", "response", "result"),
    *("id", "tool_call_id", "type", "description", "note", "notes", "reason", "reasoning"),
)

# ADK's AgentEvaluator is handed this file by the test that calls it; the name is its samples'.
SESSION_FILE = "initial.session.json"


def read_group(group: Record) -> Case:
    turns = [read_turn(turn) for turn in group.children("data", TURN)]
    if not turns:
        raise group.error("expected 'data', holding a list of one turn or more.")
    user_id, state = _start(group)
    return Case(id=group.name("name"), turns=turns, user_id=user_id, state=state)


def read_conversation(turns: list[Record], case_id: str, folder: Path) -> Case:
    """The flat list is one case. Its state is on its first turn, or in a file beside it."""
    first, *later = turns
    for turn in later:
        if _has_start(turn):
            raise turn.error("this list is one conversation, so only its first turn can set state.")
    beside = folder / SESSION_FILE
    if beside.is_file() and not _has_start(first):
        session = Record(read_data(beside, "the initial session"), SESSION, str(beside))
        user_id, state = read_session(session)
    else:
        user_id, state = _start(first)
    return Case(id=case_id, turns=list(map(read_turn, turns)), user_id=user_id, state=state)


def read_turn(turn: Record) -> Turn:
    reference = turn.get("reference", str) or ""
    written = list(turn.children("expected_tool_use", CALL))
    calls = list(map(_read_call, written))
    return Turn(
        user=turn.need("query", str),
        reference=reference if reference.strip() else None,
        calls=calls if "expected_tool_use" in turn else None,
        recorded=[
            RecordedCall(name=call.name, args=call.args, response=uncommented(output))
            for call, each in zip(calls, written, strict=True)
            if (output := each.find_unread("mock_tool_output")) is not None
        ],
    )


def _read_call(call: Record) -> ExpectedCall:
    """Without arguments, a call may match any, so they must not hide under some other key."""
    name, args = call.name("tool_name"), call.data("tool_input")
    for key, value in () if args else call.unread().items():
        if value not in (None, "", {}, []) and snake(key) not in _BESIDE_A_CALL:
            raise call.error(
                f"unknown key {key!r}, which would not be checked. Put the expected arguments in "
                f"'tool_input'. If it is a note, rename it '_{key}'."
            )
    return ExpectedCall(name=name, args=args, any_args="tool_input" not in call)


def _has_start(owner: Record) -> bool:
    return any(key in owner for key in _STARTS)


def _start(owner: Record) -> tuple[str, dict[str, Any]]:
    user_id, state = read_session(owner.child("initial_session", SESSION))
    older = owner.data("initial_state")
    # ADK's first releases wrapped the state as {"session": {...}}.
    if older.keys() == {"session"} and isinstance(older["session"], dict):
        older = older["session"]
    return user_id, older | state
