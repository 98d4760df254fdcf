"""The rows of a labels file, whether CSV, JSON or JSONL, as cells by the role of their column."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from evalkit.errors import BadInput
from evalkit.evalsets.columns import bare_heading, best_columns, spellings
from evalkit.evalsets.rows import (
    DELIMITERS,
    HEADER_WITHIN,
    Row,
    json_values,
    refuse_workbook,
    split_table,
)
from evalkit.files import is_comment, read_data, read_text, unfenced

# Best first: beside `label`, a column called `status` holds some judge's verdict.
_NAMES = {
    "id": "id case_id eval_id test_id case",
    "label": "label human_label truth correct is_correct passed pass verdict status result",
    "repeat": "repeat",
    "reason": "reason note comment why",
}
_ROLES = spellings({role: names.split() for role, names in _NAMES.items()})
_WHAT = "the labels"


def rows(path: Path) -> Iterator[Row]:
    suffix, file = path.suffix.lower(), str(path)
    refuse_workbook(path)
    text = unfenced(read_text(path, _WHAT))
    one_to_a_line = re.match(r"\s*\{.*\}\s*\n\s*\{", text)
    if suffix in (".jsonl", ".ndjson") or one_to_a_line:
        return _objects(json_values(text, file), file)
    if suffix in (".json", ".yaml", ".yml"):
        return _objects(_items(read_data(path, _WHAT)), file)
    return _csv(text, file)


def _items(data: Any) -> Iterator[tuple[str, Any]]:
    """From a list of rows, an object that wraps one, or an object of labels by case id."""
    if isinstance(data, dict):
        data = {str(key): value for key, value in data.items() if not is_comment(str(key))}
        for key, value in data.items():
            if key.lower() in ("labels", "cases") and isinstance(value, list | dict):
                yield from _items(value)
                return
        if len(data) == 1 and isinstance(only := next(iter(data.values())), list):
            data = only
    if isinstance(data, dict) and not {"id", "label"} <= _roles(list(data)):
        for key, value in data.items():
            yield (
                f"at {key!r}",
                {"id": key} | (value if isinstance(value, dict) else {"label": value}),
            )
    else:
        listed = data if isinstance(data, list) else [data]
        yield from ((f"item {n}", row) for n, row in enumerate(listed, start=1))


def _objects(items: Iterator[tuple[str, Any]], file: str) -> Iterator[Row]:
    for place, row in items:
        if not isinstance(row, dict):
            raise BadInput(
                f'{file}, {place}: expected an object like {{"id": "a", "label": true}}.'
            )
        if not all(is_comment(str(key)) for key in row):
            cells = [(str(key), cell) for key, cell in row.items() if not str(key).startswith("_")]
            columns = _columns([key for key, _ in cells], f"{file}, {place}")
            yield place, {role: cells[n][1] for role, n in columns.items()}


def _csv(text: str, file: str) -> Iterator[Row]:
    lines = io.StringIO(text).readlines()
    start, delimiter = _find_header(lines, file)
    table = split_table(lines, start, delimiter, file)
    _, header = next(table)
    columns = _columns(header, f"{file}, line {start + 1}")
    for line, cells in table:
        if not any(cells) or cells == header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if any(cells[len(header) :]):
            raise BadInput(
                f"{file}, line {line}: expected {len(header)} cells, found {len(cells)}. "
                f"Put double quotes around text that holds {delimiter!r}."
            )
        yield f"line {line}", {role: cells[n] for role, n in columns.items() if n < len(cells)}


def _find_header(lines: list[str], file: str) -> tuple[int, str]:
    for n, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in DELIMITERS:
            if {"id", "label"} <= _roles(line.split(delimiter)):
                return n, delimiter
    first = next((line.strip() for line in lines if line.strip()), "")
    raise BadInput(f"{file}: expected a header with 'id' and 'label', found {first[:80]!r}.")


def _roles(headings: Sequence[str]) -> set[str]:
    return {_ROLES[name][0] for name in map(bare_heading, headings) if name in _ROLES}


def _columns(headings: Sequence[str], where: str) -> dict[str, int]:
    try:
        columns = best_columns(headings, _ROLES)
    except BadInput as problem:
        raise BadInput(f"{where}: {problem}") from None
    for role in ("id", "label"):
        if role not in columns:
            raise BadInput(
                f"{where}: expected {role!r}, found {', '.join(map(repr, headings[:8]))}."
            )
    return columns
