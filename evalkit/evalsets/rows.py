"""The rows of a table of cases or labels, as cells by the role of their column."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.files import MAX_BYTES, is_comment, parse_json
from evalkit.evalsets.columns import Columns, bare_heading, find_columns
from evalkit.evalsets.record import kind_of, names_calls

TableRow = tuple[str, dict[str, Any]]
"""Where a row starts, as in "line 3", and its cells."""

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_HEADER_WITHIN = 30


def refuse_workbook(path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise BadInput(f"{path} is a workbook. Save its sheet as CSV.")


def jsonl_rows(text: str, file: str, columns: Columns) -> Iterator[TableRow]:
    return object_rows(_json_values(text, file), file, columns)


def object_rows(
    items: Iterable[tuple[str, Any]], file: str, columns: Columns
) -> Iterator[TableRow]:
    """From objects with their places. Each has headings of its own."""
    seen: set[str] = set()
    for place, row in items:
        if not isinstance(row, dict):
            raise BadInput(f"{file}, {place}: expected an object, found {kind_of(row)}.")
        cells = {str(key): cell for key, cell in row.items()}
        if not all(map(is_comment, cells)):
            keys = tuple(key for key in cells if key in columns.spellings or not is_comment(key))
            found = _find(keys, columns, f"{file}, {place}", seen)
            yield place, {role: cells[keys[n]] for role, n in found.items()}


def _json_values(text: str, file: str) -> Iterator[tuple[str, Any]]:
    if re.match(r"\s*\[\s*\{", text):  # one JSON list, under the wrong name
        yield from ((f"item {n}", row) for n, row in enumerate(parse_json(text, file), start=1))
        return
    for line, content in enumerate(text.split("\n"), start=1):
        content = content.lstrip("\ufeff")  # files joined with `cat` keep their marks
        if content.strip() and not content.lstrip().startswith(("#", "//")):
            yield f"line {line}", parse_json(content, file, line)


def csv_rows(text: str, file: str, columns: Columns) -> Iterator[TableRow]:
    if not text.strip():
        return
    lines = io.StringIO(text).readlines()
    start, delimiter = _find_header(lines, file, columns)
    rows = _split(lines, start, delimiter, file)
    _, header = next(rows)
    found = _find(tuple(header), columns, f"{file}, line {start + 1}", set())
    for line, cells in rows:
        if not any(cells) or cells == header:
            continue
        row = {role: cells[n] for role, n in found.items() if n < len(cells)}
        # A lone cell that starts with # is a note, unless it makes a whole row by itself.
        whole = len(cells) >= min(2, len(header)) and all(map(row.get, columns.required))
        if cells[0].startswith("#") and not any(cells[1:]) and not whole:
            continue
        # A short row may be a note under the table, and a long one has shifted its cells.
        if any(cells[len(header) :]) or (columns.strict and len(row) < len(found)):
            raise BadInput(
                f"{file}, line {line}: expected {len(header)} cells, found {len(cells)}. Give "
                f"each column a cell, and put double quotes around text that holds {delimiter!r}."
            )
        yield f"line {line}", row


def _find_header(lines: list[str], file: str, columns: Columns) -> tuple[int, str]:
    """The header's index and the delimiter. Titles, notes and Excel's `sep=` may come first."""
    lone = None
    for n, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in [each for each in _DELIMITERS if each in line] or [_NO_DELIMITER]:
            cells = [cell for cell in line.split(delimiter) if cell.strip()]
            if columns.are_in(cells):
                if len(cells) > 1:
                    return n, delimiter
                lone = lone or (n, delimiter)  # a title, such as "Questions", or the only column
    if lone:
        return lone
    n, line = next((n, line) for n, line in enumerate(lines) if line.strip())
    headings = tuple(cell.strip()[:40] for cell in re.split(f"[{_DELIMITERS}]", line))
    _find(headings, columns, f"{file}, line {n + 1}", set())
    raise BadInput(f"{file}: expected a header in the first {_HEADER_WITHIN} lines.")


def _split(
    lines: list[str], start: int, delimiter: str, file: str
) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error:
        raise BadInput(
            f"{file}, line {line}: a quoted cell does not end where it should. Close its quote, "
            "and double any quote inside it."
        ) from None


def _find(
    headings: tuple[str, ...], columns: Columns, where: str, seen: set[str]
) -> dict[str, int]:
    try:
        found = find_columns(headings, columns)
    except BadInput as problem:
        raise BadInput(f"{where}: {problem}") from None
    for n, heading in enumerate(headings) if columns.strict else ():
        if n not in found.values() and heading not in seen:
            seen.add(heading)
            if names_calls(bare_heading(heading)):
                terminal.warn(
                    f"{where}: the column {heading!r} is not checked. Expected calls and their "
                    "arguments go in one column, 'expected_tool_use'."
                )
    return found
