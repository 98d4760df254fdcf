"""The rows of a table of cases or labels, from CSV, JSON or a workbook."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from evalkit._util.errors import BadInput, placing
from evalkit._util.files import MAX_BYTES, is_comment, parse_json
from evalkit.evalsets.columns import HEADER_WITHIN, PROMPTFOO, Columns, find_columns
from evalkit.evalsets.record import kind_of
from evalkit.evalsets.workbook import Grid

TableRow = tuple[str, dict[str, Any]]
"""Where a row starts, as in "line 3", and its cells by their headings."""

DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"


def by_role(cells: dict[str, Any], columns: Columns, where: str) -> dict[str, Any]:
    values = list(cells.values())
    return {role: values[n] for role, n in _find(cells, columns, where).items()}


def jsonl_rows(text: str, file: str) -> Iterator[TableRow]:
    return object_rows(_json_values(text, file), file)


def object_rows(items: Iterable[tuple[str, Any]], file: str) -> Iterator[TableRow]:
    """From objects with their places. Each has headings of its own."""
    for place, row in items:
        if not isinstance(row, dict):
            raise BadInput(f"{file}, {place}: expected an object, found {kind_of(row)}.")
        cells = {str(key): cell for key, cell in row.items()}
        if not all(map(is_comment, cells)):
            yield place, {key: cell for key, cell in cells.items() if _is_heading(key)}


def _is_heading(key: str) -> bool:
    return key == "comment" or bool(PROMPTFOO.match(key)) or not is_comment(key)


def is_json_list(text: str) -> bool:
    """Whether JSONL is really one JSON list, under the wrong name."""
    return bool(re.match(r"\s*\[\s*\{", text))


def _json_values(text: str, file: str) -> Iterator[tuple[str, Any]]:
    if is_json_list(text):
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
    start, delimiter = find_header(lines, file, columns)
    rows = _split(lines, start, delimiter, file)
    _, header = next(rows)
    found = _find(header, columns, f"{file}, line {start + 1}")
    headings = _name_columns(header)
    for line, cells in rows:
        if _is_filler(cells, header, found, columns):
            continue
        # A short row may be a note under the table, and a long one has shifted its cells.
        if any(cells[len(header) :]) or (columns.strict and len(cells) <= max(found.values())):
            raise BadInput(
                f"{file}, line {line}: expected {len(header)} cells, found {len(cells)}. Give "
                f"each column a cell, and put double quotes around text that holds {delimiter!r}."
            )
        yield f"line {line}", dict(zip(headings, _pad(cells, len(header)), strict=False))


def read_headings(text: str, file: str, columns: Columns) -> list[str]:
    """Those under which `csv_rows` gives the cells."""
    lines = io.StringIO(text).readlines()
    return _name_columns(next(_split(lines, *find_header(lines, file, columns), file))[1])


def sheet_rows(grid: Grid, file: str, columns: Columns) -> Iterator[TableRow]:
    if not grid:
        return
    numbers, width = sorted(grid), max(map(len, grid.values()))
    fitting = [n for n in numbers[:HEADER_WITHIN] if columns.are_in(grid[n])]
    # A lone cell is a title, such as "Questions", or else the only column.
    start = next((n for n in fitting if sum(map(bool, grid[n])) > 1), (fitting or numbers)[0])
    header = _pad(grid[start], width)
    found = _find(header, columns, f"{file}, row {start}")
    headings = _name_columns(header)
    for number in numbers[numbers.index(start) + 1 :]:
        cells = _pad(grid[number], width)
        if _is_filler(cells, header, found, columns):
            continue
        if not columns.list_missing([role for role, n in found.items() if cells[n] == header[n]]):
            raise BadInput(f"{file}, row {number}: this is a second header. Keep one, of one row.")
        yield f"row {number}", dict(zip(headings, cells, strict=True))


def _pad(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _name_columns(header: list[str]) -> list[str]:
    """A heading of its own for each column. Blank and repeated ones are named as pandas does."""
    uses = Counter[str]()
    headings = []
    for n, heading in enumerate(header):
        name = heading or f"Unnamed: {n}"
        while uses[name]:
            uses[name] += 1
            name = f"{name}.{uses[name] - 1}"
        uses[name] += 1
        headings.append(name)
    return headings


def _is_filler(
    cells: list[str], header: list[str], found: dict[str, int], columns: Columns
) -> bool:
    """Whether a row is blank, the header again, or a note."""
    filled = not columns.list_missing([r for r, n in found.items() if n < len(cells) and cells[n]])
    # Checkboxes that run on below a table are all FALSE.
    if cells == header or (not filled and set(cells) <= {"", "FALSE"}):
        return True
    # A lone cell that starts with # is a note, unless it makes a whole row by itself.
    whole = filled and len(cells) >= min(2, len(header))
    return cells[0].startswith("#") and not any(cells[1:]) and not whole


def find_header(lines: list[str], file: str, columns: Columns) -> tuple[int, str]:
    """The header's index and the delimiter. Titles, notes and Excel's `sep=` may come first."""
    lone = None
    for n, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in [each for each in DELIMITERS if each in line] or [_NO_DELIMITER]:
            cells = [cell for cell in line.split(delimiter) if cell.strip()]
            if columns.are_in(cells):
                if len(cells) > 1:
                    return n, delimiter
                lone = lone or (n, delimiter)  # a title, such as "Questions", or the only column
    if lone:
        return lone
    n, line = next((n, line) for n, line in enumerate(lines) if line.strip())
    headings = tuple(cell.strip()[:40] for cell in re.split(f"[{DELIMITERS}]", line))
    _find(headings, columns, f"{file}, line {n + 1}")
    raise BadInput(f"{file}: expected a header in the first {HEADER_WITHIN} lines.")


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


def _find(headings: Iterable[str], columns: Columns, where: str) -> dict[str, int]:
    with placing(where):
        return find_columns(tuple(headings), columns)
