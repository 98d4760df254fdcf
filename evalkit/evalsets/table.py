"""A table as an exam: one case to a row, which is one turn or a conversation with a goal."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput, placing
from evalkit.core.assertions import Assertions
from evalkit.core.case import Case
from evalkit.evalsets import extra_columns, goals, legacy, mlflow_records, promptfoo
from evalkit.evalsets.cells import Cell, Unreadable, is_blank, to_data, to_prompt, to_text
from evalkit.evalsets.columns import CASE_COLUMNS, PROMPTFOO, bare_heading, find_columns
from evalkit.evalsets.record import Record, snake
from evalkit.evalsets.rows import TableRow
from evalkit.evalsets.vocabulary import CHECKED

_MEANINGS = {
    "prompt": "the user's message",
    "goal": "the simulated user's goal",
    "persona": "the simulated user's persona",
    "reference": "the reference answer",
    "id": "the case's id",
    "expected_tool_use": "the expected calls",
    "initial_state": "the initial state",
    "stubs": "the tools' stubs",
    "confirm": "the answer to a confirmation",
    "forbidden": "the tools that may not be called",
    "match": "how the expected calls are matched",
    "changes": "the backend's expected changes",
    "final_state": "the final state",
    "rubrics": "rubrics",
    "index": "not read: pandas' index",
    "note": "not read: a note",
    **{name: f"assert.{name}" for name in Assertions.model_fields},
}

# The keys of an expected call in DeepEval, MLflow and google-genai.
_CALL_KEYS = {
    "name": "tool_name",
    **dict.fromkeys(("input_parameters", "arguments", "args"), "tool_input"),
    "output": "mock_tool_output",
}


class Contents(NamedTuple):
    """What a file of cases holds."""

    cases: list[Case]
    columns: Mapping[str, str] = {}
    """For a table, what each column became."""


def read_table(rows: Iterable[TableRow], file: str) -> Contents:
    table = {}
    for place, written in rows:
        with placing(f"{file}, {place}"):
            table[place] = _read_cells(written)
    cases, places, unnamed = [], dict[str, str](), Counter[str]()
    for place, cells in table.items():
        case = _read_case(cells, f"{file}, {place}")
        if not case.id:
            name = _id_from(case.goal or case.opening)
            unnamed[name] += 1
            case.id = f"{name}-{unnamed[name]}" if unnamed[name] > 1 else name
        if places.setdefault(case.id, place) != place:
            raise BadInput(
                f"{file}, {place}: the id {case.id!r} is also at {places[case.id]}. Rename one."
            )
        cases.append(case)
    return Contents(cases, _describe_columns(table))


def _read_cells(written: dict[str, Any]) -> list[Cell]:
    """A row's cells with their roles, whichever tool wrote it."""
    if mlflow_records.is_record(written):
        return mlflow_records.read_record(written)
    written, more = promptfoo.split_test(written) if promptfoo.is_test(written) else (written, [])
    roles = {n: role for role, n in find_columns(tuple(written), CASE_COLUMNS).items()}
    cells = []
    for n, (heading, value) in enumerate(written.items()):
        if n in roles:
            cells.append(Cell(heading, roles[n], value))
        elif PROMPTFOO.match(heading) and not isinstance(value, Unreadable):
            cells += promptfoo.read_column(heading, value)
        elif PROMPTFOO.match(heading):
            raise BadInput(value.problem)
        else:
            cells.append(extra_columns.classify(heading, value))
    _check_neighbours(cells)
    return cells + more


def _check_neighbours(cells: list[Cell]) -> None:
    """Refuses what only the rest of the row shows to be unchecked."""
    for before, cell in pairwise(cells):
        is_stray = cell.heading.startswith("Unnamed: ") and cell.role == "facts"
        if is_stray and before.role in CHECKED and not is_blank(cell.value):
            raise BadInput(
                f"{cell.value!r:.60} is in a column with no heading, after {before.heading!r}, and "
                "would not be checked. Give that column a heading, or '_' if it holds notes."
            )
    roles = {cell.role for cell in cells}
    for cell in cells:
        if cell.role == "match" and "expected_tool_use" not in roles and not is_blank(cell.value):
            raise BadInput(
                f"the column {cell.heading!r} says how expected calls are matched, and there are "
                f"none. For an exact answer, use 'equals'. Or rename it 'fact:{cell.heading}'."
            )
    if {"input", "target"} <= {cell.heading for cell in cells} and any(
        cell.heading == "choices" and not is_blank(cell.value) for cell in cells
    ):
        raise BadInput(
            "the agent would not see Inspect's 'choices'. Write them into the 'input', and remove "
            "that key."
        )


def _read_case(cells: list[Cell], where: str) -> Case:
    """Its id is empty if the row gives none."""
    main: dict[str, Cell] = {}
    with placing(where):
        for cell in cells:
            if isinstance(cell.value, Unreadable) and cell.role not in ("facts", "note"):
                raise BadInput(cell.value.problem)
            is_main = cell.role in CASE_COLUMNS.names and not is_blank(cell.value)
            is_main &= cell.role != "goal" or not extra_columns.says_nothing(cell)
            if is_main and (first := main.setdefault(cell.role, cell)).value != cell.value:
                raise BadInput(
                    f"{first.heading!r} and {cell.heading!r} could both be the {cell.role}. "
                    "Keep one."
                )
        extras = extra_columns.read_extras(c for c in cells if c.role not in CASE_COLUMNS.names)
    row = Record(_as_legacy_turn(main, where), legacy.TURN, where)
    case = Case(
        id=to_text(main["id"].value) if "id" in main else "",
        turns=[legacy.read_turn(row)],
        state=row.data("initial_state"),
        **extras,
    )
    with placing(where):
        return goals.apply_goal(case, main.get("goal"), [c for c in cells if c.role == "persona"])


def _as_legacy_turn(main: dict[str, Cell], where: str) -> dict[str, Any]:
    values = {role: cell.value for role, cell in main.items()}
    with placing(where):
        prompt = to_prompt(values.get("prompt"), "the prompt")
        if is_blank(prompt) and "goal" not in main:
            raise BadInput("the prompt is empty. Fill it in, or delete the row.")
    match values.get("reference"):
        case [str(only)]:  # as Inspect may write its target
            values["reference"] = only
        case list():
            raise BadInput(f"{where}: expected one reference, found a list. Keep one, as text.")
    calls = main.get("expected_tool_use")
    return {
        "query": to_text(prompt),
        "reference": to_text(values.get("reference")),
        "expected_tool_use": calls and _read_calls(calls, where),
        "initial_state": to_data(
            values.get("initial_state"), f"{where}, in the initial_state cell"
        ),
    }


def _read_calls(cell: Cell, where: str) -> object:
    """In the keys of ADK's older format."""
    calls = None
    if isinstance(cell.value, str) and not bare_heading(cell.heading).endswith("tool_use"):
        if cell.value.casefold() in extra_columns.NOTHING:
            raise BadInput(
                f"{where}: {cell.value!r} under {cell.heading!r} could mean no call, or any. Write "
                "[] to expect none, or leave the cell empty to check none."
            )
        if not cell.value.lstrip().startswith(("[", "{")):
            calls = extra_columns.to_tool_names(cell.value)
    if calls is None:
        calls = to_data(cell.value, f"{where}, in the expected_tool_use cell")
    return list(map(_rename_keys, calls)) if isinstance(calls, list) else calls


def _rename_keys(call: object) -> object:
    if isinstance(call, str):
        return {"tool_name": call}
    if not isinstance(call, dict) or "tool_name" in (snake(str(key)) for key in call):
        return call
    given = {key: value for key, value in call.items() if value is not None}
    renamed = {_CALL_KEYS.get(snake(str(key)), key): value for key, value in given.items()}
    return renamed if len(renamed) == len(given) else call  # which is then refused


def _id_from(prompt: str) -> str:
    """Made from the prompt, so that adding or sorting rows moves no case to another split."""
    text = " ".join(unicodedata.normalize("NFKC", prompt).casefold().split())
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text[:30])
    return "-".join([*letters.split()[:4], digest(text)[:6]])


def _describe_columns(table: dict[str, list[Cell]]) -> dict[str, str]:
    meanings = defaultdict[str, dict[str, None]](dict)
    for cells in table.values():
        for heading, role, value, key in cells:
            if is_blank(value) and heading.startswith("Unnamed: "):
                continue
            found = meanings[heading]
            if not is_blank(value) and role != "unknown":
                found[f"facts[{key!r}]" if role == "facts" else _MEANINGS.get(role, role)] = None
    return {
        heading: "; ".join(each) or "nothing: it is empty" for heading, each in meanings.items()
    }
