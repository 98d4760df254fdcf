"""Tells which format a file is in, and reads it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.files import read_data, read_text, unfenced
from evalkit.core.case import Case
from evalkit.evalsets import adk, agents_cli, legacy, parquet, rows, workbook
from evalkit.evalsets.columns import CASE_COLUMNS
from evalkit.evalsets.record import Record, kind_of, records, snake
from evalkit.evalsets.table import Contents, read_table

CSV = (".csv", ".tsv", ".txt")  # Excel saves "Unicode Text" as .txt
JSONL = (".jsonl", ".ndjson")

# Rows that have no prompt at their top level: promptfoo's, and those that are refused by name.
_OTHER_ROWS = {"vars", "scenario", "trace"}


def read_cases(path: Path, sheet: str | None = None) -> list[Case]:
    """The cases of an evalset, a dataset or a table. A file without any is refused."""
    cases = read_file(path, sheet).cases
    if not cases:
        raise BadInput(f"{path} has no cases. Add one, or choose another file.")
    return cases


def read_evalset(path: Path) -> list[Case]:
    """A file's cases, of which there may be none."""
    return read_file(path).cases


def read_file(path: Path, sheet: str | None = None) -> Contents:
    """A file's cases and what its columns became. `sheet` chooses among a workbook's."""
    file, suffix = str(path), path.suffix.lower()
    if workbook.is_workbook(path):
        title, grid = workbook.read_sheet(path, sheet, "world.sheet")
        file = f"{file}, sheet {title!r}"
        return read_table(rows.sheet_rows(grid, file, CASE_COLUMNS), file)
    if suffix in parquet.SUFFIXES:
        return read_table(rows.object_rows(parquet.read_rows(path), file), file)
    if suffix in CSV + JSONL:
        text = unfenced(read_text(path, "the table"))
        if suffix in CSV:
            return read_table(rows.csv_rows(text, file, CASE_COLUMNS), file)
        return read_table(rows.jsonl_rows(text, file), file)
    data = read_data(path, "the evalset")
    if is_table(data):
        items = ((f"item {n}", row) for n, row in enumerate(data, start=1))
        return read_table(rows.object_rows(items, file), file)
    return Contents(_read_evalset(data, path))


def is_table(data: object) -> bool:
    """Whether it is a list of rows. One with a 'query' or 'data' is ADK's own."""
    first = set(_keys(data[0])) if isinstance(data, list) and data else set()
    return not first & {"query", "data"} and (
        CASE_COLUMNS.are_in(first) or bool(first & _OTHER_ROWS)
    )


def _read_evalset(data: Any, path: Path) -> list[Case]:
    file = str(path)
    if "eval_cases" in _keys(data) or "eval_set_id" in _keys(data):
        evalset = Record(data, adk.EVALSET, file)
        written = evalset.need("eval_cases", list)
        if any(isinstance(case, dict) and case.get("tags") for case in written):
            terminal.warn(f"{file}: a case's 'tags' has no effect. Put it under 'evalkit'.")
        if agents_cli.is_dataset(written):
            return _distinct(evalset.children("eval_cases", agents_cli.CASE), agents_cli.read_case)
        if evalset.values.get("eval_set_id"):
            evalset.name("eval_set_id")  # unused here, but ADK would refuse one that is no name
        return _distinct(evalset.take_children("eval_cases", adk.CASE), adk.read_case)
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
        "a list of {name, data} or of {query, reference}, or a table of prompts, such as a CSV."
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
