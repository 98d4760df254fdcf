"""Tells which format a file is in, and reads it."""

from collections.abc import Callable, Iterable
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.files import read_data
from evalkit.core.case import Case
from evalkit.evalsets import adk, legacy, table
from evalkit.evalsets.record import Record, kind_of, records, snake
from evalkit.evalsets.rows import refuse_workbook


def read_cases(path: Path) -> list[Case]:
    """The cases of an ADK evalset or a table. A file without any is refused."""
    cases = read_evalset(path)
    if not cases:
        raise BadInput(f"{path} has no cases. Add one, or choose another file.")
    return cases


def read_evalset(path: Path) -> list[Case]:
    """A file's cases, of which there may be none."""
    if path.suffix.lower() in table.READERS:
        return table.read_table(path)
    refuse_workbook(path)
    file = str(path)
    data = read_data(path, "the evalset")
    if "eval_cases" in _keys(data) or "eval_set_id" in _keys(data):
        evalset = Record(data, adk.EVALSET, file)
        evalset.need("eval_cases", list)
        if evalset.values.get("eval_set_id"):
            evalset.name("eval_set_id")  # unused here, but ADK would refuse one that is no name
        return _distinct(evalset.children("eval_cases", adk.CASE), adk.read_case)
    if data == []:
        return []
    first = _keys(data[0]) if isinstance(data, list) else []
    if "query" in first:
        turns = list(records(data, legacy.TURN, file))
        name = path.stem.removesuffix(".evalset").removesuffix(".test") or path.name
        return [legacy.read_conversation(turns, name, path.parent)]
    if "data" in first:
        return _distinct(records(data, legacy.GROUP, file), legacy.read_group)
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
