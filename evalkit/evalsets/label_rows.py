"""The rows of a labels file, whether CSV, JSON or JSONL, as cells by the role of their column."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalkit._util.files import is_comment, read_data, read_text, unfenced
from evalkit.evalsets.columns import Columns
from evalkit.evalsets.rows import TableRow, csv_rows, jsonl_rows, object_rows, refuse_workbook

# Best first: beside `label`, a column called `status` holds some judge's verdict.
_NAMES = {
    "id": "id case_id eval_id test_id case",
    "label": "label human_label truth correct is_correct passed pass verdict status result",
    "repeat": "repeat",
    "reason": "reason note comment why",
}
_COLUMNS = Columns({role: names.split() for role, names in _NAMES.items()}, ("id", "label"))
_WHAT = "the labels"


def rows(path: Path) -> Iterator[TableRow]:
    suffix, file = path.suffix.lower(), str(path)
    refuse_workbook(path)
    text = unfenced(read_text(path, _WHAT))
    one_to_a_line = re.match(r"\s*\{.*\}\s*\n\s*\{", text)
    if suffix in (".jsonl", ".ndjson") or one_to_a_line:
        return jsonl_rows(text, file, _COLUMNS)
    if suffix in (".json", ".yaml", ".yml"):
        return object_rows(_items(read_data(path, _WHAT)), file, _COLUMNS)
    return csv_rows(text, file, _COLUMNS)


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
    if isinstance(data, dict) and not _COLUMNS.are_in(data):
        for key, value in data.items():
            yield (
                f"at {key!r}",
                {"id": key} | (value if isinstance(value, dict) else {"label": value}),
            )
    else:
        listed = data if isinstance(data, list) else [data]
        yield from ((f"item {n}", row) for n, row in enumerate(listed, start=1))
