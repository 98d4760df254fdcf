"""A case as the texts of a form, and back. A field that was not changed changes nothing."""

import json
from collections.abc import Mapping
from typing import Any

from evalkit._util.errors import BadInput, placing
from evalkit._util.files import parse_json
from evalkit._util.options import validated
from evalkit.core.assertions import Approx, Assertions
from evalkit.core.case import SPLIT_TAG, Case, ExpectedCall, Turn
from evalkit.core.stubs import read_stubs
from evalkit.evalsets import goals
from evalkit.evalsets.cells import Cell, to_changes, to_list
from evalkit.evalsets.editing.table_rows import list_roles

LABELS = {
    "goal": "The user's goal",
    "persona": "Who the user is",
    "opening": "Their first message",
    "message": "The user's message",
    "reference": "The right answer",
    "calls": "Expected tool calls",
    "contains": "It must mention",
    "not_contains": "It must not mention",
    "changes": "Expected changes",
    "forbidden": "Tools that it must not call",
    "rubrics": "Criteria for a grader",
    "tags": "Tags",
    "regex": "Patterns that it must match",
    "approx": "Numbers that it must give",
    "equals": "The exact answer",
    "initial_state": "The session's first state",
    "final_state": "The session's final state",
    "stubs": "This case's own stubs",
}
"""By a field's name. That of a turn ends in the turn's number, as in `message-1`."""

_ASSERTED = ("contains", "not_contains", "regex", "approx")
_LINES = (*_ASSERTED, "forbidden", "rubrics")
_OBJECTS = ("changes", "initial_state", "final_state", "stubs")
_OF_A_GOAL = ("goal", "persona", "opening", "reference")
_NONE = "none"


def make_blank(*, goal: bool) -> Case:
    if goal:
        return Case(id="", turns=[], scenario={"starting_prompt": "", "conversation_plan": ""})
    return Case(id="", turns=[Turn(user="")])


def show(case: Case) -> dict[str, str]:
    roles = list_roles(case)
    roles["opening"] = roles.get("prompt")
    roles["approx"] = [str(Approx(**each)) for each in roles.get("approx", ())]
    fields = {name: _show_text(roles.get(name)) for name in _OF_A_GOAL if case.scenario}
    for n, turn in enumerate(case.turns, start=1):
        fields[f"message-{n}"], fields[f"reference-{n}"] = turn.user, turn.reference or ""
        if case.calls is None:
            fields[f"calls-{n}"] = _show_calls(turn.calls)
    if case.scenario or case.calls is not None:
        fields["calls"] = _show_calls(case.calls)
    fields |= {name: "\n".join(roles.get(name, ())) for name in _LINES}
    fields |= {name: _show_text(roles.get(name)) for name in (*_OBJECTS, "equals")}
    fields["tags"] = ", ".join(tag for tag in case.tags if not tag.startswith(SPLIT_TAG))
    return fields


def read(case: Case, typed: Mapping[str, str]) -> Case:
    """`case` with what was typed over its fields."""
    shown, case = show(case), case.model_copy(deep=True)
    if strays := typed.keys() - shown.keys():
        raise BadInput(f"This case has no field {min(strays)!r}. Reload the page.")
    changed = {n: _tidy(text) for n, text in typed.items() if _tidy(text) != _tidy(shown[n])}
    for name, text in changed.items():
        with placing(LABELS[name.partition("-")[0]]):
            _set(case, name, text)
    if case.scenario and changed.keys() & set(_OF_A_GOAL):
        _set_goal(case, shown | changed, changed)
    if not (case.goal.strip() if case.scenario else all(t.user or t.parts for t in case.turns)):
        raise BadInput(f"Fill in the user's {'goal' if case.scenario else 'message'}.")
    return case


def _tidy(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def _set(case: Case, name: str, text: str) -> None:
    kind, _, number = name.partition("-")
    lines = to_list(text.split("\n"))
    if number:
        _set_turn(case.turns[int(number) - 1], kind, text)
    elif kind in (*_ASSERTED, "equals"):
        own = case.assertions.model_dump(exclude_defaults=True) if case.assertions else {}
        new = validated(Assertions, own | {kind: lines if kind in _ASSERTED else text or None})
        case.assertions = None if new == Assertions() else new
    elif kind in _OBJECTS:
        _set_object(case, kind, read_object(text) if text else None)
    elif kind == "calls":
        case.calls = _read_calls(text)
    elif kind == "forbidden":
        case.forbidden = to_list(text, ",;\n") or None
    elif kind == "tags":
        kept = [tag for tag in case.tags if tag.startswith(SPLIT_TAG)]
        case.tags = [*read_tags(text), *kept]
    elif kind == "rubrics":
        reference = [r for r in case.facts.get("rubrics", ()) if r not in goals.list_rubrics(case)]
        _set_rubrics(case, [*_read_rubrics(case, lines), *reference])


def read_name(text: str, default: str = "") -> str:
    if not (name := " ".join(text.split()) or default):
        raise BadInput("Give the case a name.")
    return name


def read_tags(text: str) -> list[str]:
    tags = list(dict.fromkeys(to_list(text, ",;\n")))
    if any(tag.startswith(SPLIT_TAG) for tag in tags):
        raise BadInput(f"A tag cannot start with {SPLIT_TAG!r} here: that would move the case.")
    return tags


def read_object(text: str) -> dict[str, Any]:
    if not isinstance(data := parse_json(text, "the text"), dict):
        raise BadInput('expected names with their values, as in {"order_id": "A1"}.')
    return data


def _set_turn(turn: Turn, kind: str, text: str) -> None:
    if kind == "reference":
        turn.reference = text or None
    elif kind == "calls":
        turn.calls = _read_calls(text)
        if turn.recorded and turn.calls is None:
            raise BadInput("the turn's recorded tool responses would be lost with its calls.")
    else:
        turn.user = text
        if turn.parts:  # what is attached stays
            attached = [part for part in turn.parts if "text" not in part]
            turn.parts = [*([{"text": text}] if text else []), *attached] if attached else None


def _set_object(case: Case, kind: str, data: dict[str, Any] | None) -> None:
    if kind == "changes":
        case.changes = None if data is None else to_changes(data)
    elif kind == "stubs":
        case.tools = read_stubs(data or {})
    elif kind == "initial_state":
        case.state = data or {}
    else:
        case.final_state = data or None


def _set_goal(case: Case, fields: Mapping[str, str], changed: Mapping[str, str]) -> None:
    """As a table's row with these cells would have it."""
    own = (case.scenario or {}).get("user_persona")
    keeps_own = isinstance(own, dict) and "persona" not in changed
    turn = Turn(user=fields["opening"], reference=fields["reference"] or None)
    row = Case(id="", turns=[turn], facts={"rubrics": goals.list_rubrics(case)})
    personas = [] if keeps_own else [Cell("persona", "persona", fields["persona"])]
    if not fields["goal"]:
        raise BadInput("Fill in the user's goal.")
    made = goals.apply_goal(row, Cell("goal", "goal", fields["goal"]), personas)
    case.scenario = (made.scenario or {}) | ({"user_persona": own} if keeps_own else {})
    _set_rubrics(case, made.facts["rubrics"])


def _read_rubrics(case: Case, lines: list[str]) -> list[dict[str, Any]]:
    """One that stays keeps its id, by which a criteria file or a label may know it."""
    own = {each["rubric_content"]["text_property"]: each for each in goals.list_rubrics(case)}
    taken = {each["rubric_id"] for each in own.values()}
    free = (name for n in range(len(lines) + len(own)) if (name := f"rubric_{n + 1}") not in taken)
    return [
        own.get(line) or {"rubric_id": next(free), "rubric_content": {"text_property": line}}
        for line in dict.fromkeys(lines)
    ]


def _set_rubrics(case: Case, rubrics: list[dict[str, Any]]) -> None:
    case.facts["rubrics"] = rubrics
    if not rubrics:
        del case.facts["rubrics"]


def _show_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _show_calls(calls: list[ExpectedCall] | None) -> str:
    if calls == []:
        return _NONE
    return "\n".join(
        c.name if c.any_args else f"{c.name} {_show_text(c.args)}" for c in calls or ()
    )


def _read_calls(text: str) -> list[ExpectedCall] | None:
    if text.casefold() in ("", _NONE):
        return [] if text else None
    calls = []
    for line in to_list(text.split("\n")):
        name, brace, rest = line.partition("{")
        if not name.strip() or not all(c.isalnum() or c in "_.:-" for c in name.strip()):
            raise BadInput(f'write {line!r:.60} as a name and its arguments: refund {{"id": "A1"}}')
        args = read_object(brace + rest) if brace else {}
        calls.append(ExpectedCall(name=name.strip(), args=args, any_args=not brace))
    return calls
