"""A case as the cells of a table's row. Only the cells of what has changed are written."""

import json
from contextlib import suppress
from typing import Any

from evalkit._util.errors import BadInput
from evalkit.core.case import Case
from evalkit.core.stubs import write_stubs
from evalkit.evalsets import extra_columns, goals
from evalkit.evalsets.cells import Cell, is_blank
from evalkit.evalsets.columns import CASE_COLUMNS, find_columns
from evalkit.evalsets.editing.layouts import Entry
from evalkit.evalsets.extension import write_call

LISTS = ("tags", "contains", "not_contains", "regex", "forbidden", "rubrics")
"""The roles that several columns may share."""

_HEADINGS = {
    "contains": "must mention",
    "not_contains": "must not mention",
    "rubrics": "rubric",
    "probe": "saved_probe",
}
_FACT = "fact:"


def list_roles(case: Case) -> dict[str, Any]:
    """What a row would say of the case, by the role of each column. A row has only one turn."""
    calls = case.expected_calls
    stated = {
        "id": case.id,
        "prompt": case.opening if case.turns else None,
        "reference": case.turns[0].reference if case.turns else None,
        "rubrics": [each["rubric_content"]["text_property"] for each in goals.list_rubrics(case)],
        **(goals.read_goal(case) if case.scenario else {}),
        **(case.assertions.model_dump(exclude_defaults=True) if case.assertions else {}),
        "tags": case.tags,
        "critical": case.critical,
        "match": case.match,
        "confirm": case.confirm,
        "initial_state": case.state,
        "final_state": case.final_state,
        "stubs": write_stubs(case.tools),
        "probe": case.probe and case.probe.model_dump(exclude_defaults=True),
    }
    # These say something even when empty.
    emptiable = {
        "expected_tool_use": None if calls is None else list(map(write_call, calls)),
        "changes": case.changes,
        "forbidden": case.forbidden,
        "json_schema": case.assertions and case.assertions.json_schema,
        "max_cost": case.assertions and case.assertions.max_cost,
        **{_FACT + key: value for key, value in case.facts.items() if key != "rubrics"},
    }
    given = {role: value for role, value in stated.items() if value}
    return given | {role: value for role, value in emptiable.items() if value is not None}


def write_row(row: Entry, old: Case | None, new: Case, *, only_text: bool) -> Entry:
    """`row` holds `old`, or is blank. With `only_text`, a cell cannot be a list or an object."""
    before, after = list_roles(old) if old else {}, list_roles(new)
    row, roles = dict(row), _find_roles(row)
    if old and "id" not in (roles[heading] for heading in row if not is_blank(row[heading])):
        asked = ("prompt", "goal", "persona")
        if any(before.get(role) != after.get(role) for role in asked):
            del before["id"]  # it came from the old words, and must outlast them
    for role in dict.fromkeys([*after, *before]):
        if (value := after.get(role)) == before.get(role):
            continue
        headings = [heading for heading in roles if roles[heading] == role]
        if role == "tags" and value and not old:
            headings = headings[-1:]
        shares = _share(row, headings or [_HEADINGS.get(role, role)], role, value)
        for heading, share in shares.items():
            if only_text:
                row[heading] = "" if share is None else _write_text(heading, role, share)
            else:
                row[heading] = share
    if only_text:
        return row
    return {key: value for key, value in row.items() if value is not None or (old and key in roles)}


def _find_roles(row: Entry) -> dict[str, str]:
    roles = {}
    main: dict[int, str] = {}
    with suppress(BadInput):  # another tool's record, which the caller's check then refuses
        main = {n: role for role, n in find_columns(tuple(row), CASE_COLUMNS).items()}
    for n, heading in enumerate(row):
        cell = extra_columns.classify(heading, None)
        roles[heading] = main.get(n) or (_FACT + cell.key if cell.role == "facts" else cell.role)
    return roles


def _share(row: Entry, headings: list[str], role: str, value: Any) -> dict[str, Any]:
    """The cells to write. An item stays in the column that has it, and new ones join the last."""
    if role not in LISTS or not value:
        return dict.fromkeys(headings) | {headings[0]: value}
    had = {heading: _read(Cell(heading, role, row.get(heading))) or [] for heading in headings}
    last = headings[-1]
    shares = {heading: [each for each in had[heading] if each in value] for heading in headings}
    elsewhere = [each for heading in headings[:-1] for each in shares[heading]]
    shares[last] = [each for each in value if each in had[last] or each not in elsewhere]
    return {heading: items or None for heading, items in shares.items() if items != had[heading]}


def _read(cell: Cell) -> Any:
    with suppress(BadInput):
        return None if extra_columns.says_nothing(cell) else extra_columns.read_cell(cell)
    return None


def _write_text(heading: str, role: str, value: Any) -> str:
    if role == "critical":
        return "yes"
    if role in LISTS and value:
        plain = ("\n" if role in ("regex", "rubrics") else "; ").join(value)
        if _read(Cell(heading, role, plain)) == value:
            return plain
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
