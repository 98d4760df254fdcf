"""The rows of a CSV or JSONL file, as cells by the role of their column."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalkit import terminal
from evalkit.errors import BadInput
from evalkit.evalsets.columns import find_columns, role_of, unread_calls
from evalkit.evalsets.record import kind_of
from evalkit.files import MAX_BYTES, is_comment, parse_json

Row = tuple[str, dict[str, Any]]
"""Where a row starts, as in "line 3", and its cells."""

DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
HEADER_WITHIN = 30


def refuse_workbook(path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise BadInput(f"{path} is a workbook. Save its sheet as CSV.")


def jsonl_rows(text: str, file: str) -> Iterator[Row]:
    seen: dict[tuple[str, ...], None] = {}
    for place, row in json_values(text, file):
        if not isinstance(row, dict):
            raise BadInput(f"{file}, {place}: expected an object, found {kind_of(row)}.")
        if keys := tuple(key for key in row if not is_comment(key)):
            columns = _columns(keys, f"{file}, {place}")
            seen[keys] = None
            yield place, {role: row[keys[n]] for role, n in columns.items()}
    _warn_of_unread([name for keys in seen for name in unread_calls(keys)], file)


def json_values(text: str, file: str) -> Iterator[tuple[str, Any]]:
    if re.match(r"\s*\[\s*\{", text):  # one JSON list, under the wrong name
        yield from ((f"item {n}", row) for n, row in enumerate(parse_json(text, file), start=1))
        return
    for line, content in enumerate(text.split("\n"), start=1):
        content = content.lstrip("\ufeff")  # files joined with `cat` keep their marks
        if content.strip() and not content.lstrip().startswith(("#", "//")):
            yield f"line {line}", parse_json(content, file, line)


def csv_rows(text: str, file: str) -> Iterator[Row]:
    if not text.strip():
        return
    lines = io.StringIO(text).readlines()
    start, delimiter = _find_header(lines, file)
    rows = split_table(lines, start, delimiter, file)
    _, header = next(rows)
    columns = _columns(tuple(header), f"{file}, line {start + 1}")
    _warn_of_unread(unread_calls(header), file)
    for line, cells in rows:
        if not any(cells) or cells == header:
            continue
        if len(cells) == 1 < len(header) and cells[0].startswith("#"):
            continue
        # A short row may be a note under the table, and a long one has shifted its cells.
        if any(cells[len(header) :]) or len(cells) <= max(columns.values()):
            raise BadInput(
                f"{file}, line {line}: expected {len(header)} cells, found {len(cells)}. Give "
                f"each column a cell, and put double quotes around text that holds {delimiter!r}."
            )
        yield f"line {line}", {role: cells[n] for role, n in columns.items()}


def _find_header(lines: list[str], file: str) -> tuple[int, str]:
    """The header's index and the delimiter. Titles, notes and Excel's `sep=` may come first."""
    lone = None
    for n, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in [each for each in DELIMITERS if each in line] or [_NO_DELIMITER]:
            cells = [cell for cell in line.split(delimiter) if cell.strip()]
            if "prompt" in map(role_of, cells):
                if len(cells) > 1:
                    return n, delimiter
                lone = lone or (n, delimiter)  # a title, such as "Questions", or the only column
    if lone:
        return lone
    n, line = next((n, line) for n, line in enumerate(lines) if line.strip())
    headings = tuple(cell.strip()[:40] for cell in re.split(f"[{DELIMITERS}]", line))
    _columns(headings, f"{file}, line {n + 1}")
    raise BadInput(f"{file}: expected a header in the first {HEADER_WITHIN} lines.")


def split_table(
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


def _columns(headings: tuple[str, ...], where: str) -> dict[str, int]:
    try:
        return find_columns(headings)
    except BadInput as problem:
        raise BadInput(f"{where}: {problem}") from None


def _warn_of_unread(headings: list[str], file: str) -> None:
    for heading in dict.fromkeys(headings):
        terminal.warn(
            f"{file}: the column {heading!r} is not checked. Expected calls and their arguments "
            "go in one column, 'expected_tool_use'."
        )
