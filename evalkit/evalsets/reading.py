"""Tells which format a file is in, and reads it."""

from collections.abc import Callable, Iterable
from pathlib import Path

from evalkit.case import Case
from evalkit.errors import BadInput
from evalkit.evalsets import adk, legacy, table
from evalkit.evalsets.record import Record, kind_of, records, snake
from evalkit.files import read_data


def read_cases(path: Path) -> list[Case]:
    """The cases of an ADK evalset or a table. A file without any is refused."""
    _, cases = read_evalset(path)
    if not cases:
        raise BadInput(f"{path} has no cases. Add one, or choose another file.")
    return cases


def read_evalset(path: Path) -> tuple[str, list[Case]]:
    """A file's `eval_set_id`, or else its name, and its cases, of which there may be none."""
    name = path.stem.removesuffix(".evalset").removesuffix(".test") or path.name
    if path.suffix.lower() in table.READERS:
        return name, table.read_table(path)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise BadInput(f"{path} is a workbook. Save its sheet as CSV.")
    file = str(path)
    data = read_data(path, "the evalset")
    if "eval_cases" in _keys(data) or "eval_set_id" in _keys(data):
        evalset = Record(data, adk.EVALSET, file)
        evalset.need("eval_cases", list)
        set_id = evalset.name("eval_set_id") if evalset.values.get("eval_set_id") else name
        return set_id, _distinct(evalset.children("eval_cases", adk.CASE), adk.read_case)
    if data == []:
        return name, []
    first = _keys(data[0]) if isinstance(data, list) else []
    if "query" in first:
        turns = list(records(data, legacy.TURN, file))
        return name, [legacy.read_conversation(turns, name, path.parent)]
    if "data" in first:
        return name, _distinct(records(data, legacy.GROUP, file), legacy.read_group)
    raise BadInput(
        f"{path} is not an ADK evalset: {_found(data)}. Expected an object with 'eval_cases', "
        "a list of {name, data} or of {query, reference}, or a .csv or .jsonl table of prompts."
    )


def _distinct(found: Iterable[Record], read: Callable[[Record], Case]) -> list[Case]:
    cases, places = [], dict[str, str]()
    for record in found:
        case = read(record)
        if case.id in places:
            raise record.error(f"the id {case.id!r} is also at {places[case.id]}. Rename one.")
        places[case.id] = record.place
        cases.append(case)
    return cases


def _keys(value: object) -> list[str]:
    return [snake(str(key)) for key in value] if isinstance(value, dict) else []


def _found(data: object) -> str:
    place, value = (
        ("its first item", data[0]) if isinstance(data, list) else ("its top level", data)
    )
    if isinstance(value, dict) and value:
        return f"{place} has the keys {', '.join(map(repr, list(value)[:8]))}"
    return f"{place} is {'empty' if value == {} else kind_of(value)}"
