"""A user's own verdicts on stored attempts."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from evalkit._util.errors import BadInput, suggest
from evalkit._util.files import is_comment, read_data, read_text, unfenced
from evalkit.core.verdict import Grade
from evalkit.evalsets import parquet
from evalkit.evalsets.columns import Columns
from evalkit.evalsets.rows import TableRow, by_role, csv_rows, jsonl_rows, object_rows, sheet_rows
from evalkit.evalsets.workbook import is_workbook, read_sheet

Labels = Mapping[tuple[str, int], Grade]
"""By case id and repeat."""

# Best first: beside `label`, a column called `status` holds some judge's verdict.
_NAMES = {
    "id": "id case_id eval_id test_id case",
    "label": "label human_label truth correct is_correct passed pass verdict status result",
    "repeat": "repeat",
    "reason": "reason note comment why",
}
_COLUMNS = Columns({role: names.split() for role, names in _NAMES.items()}, ("id", "label"))
_WHAT = "the labels"

_RIGHT = "pass passed true yes y t 1 right correct good ok vrai oui wahr ja ✓ ✔ ✅"
_WRONG = "fail failed false no n f 0 wrong incorrect bad faux non falsch nein ✗ ✘ ❌"
_UNLABELLED = ("", "none", "null", "nan", "na", "n/a", "#n/a", "-", "?", "skip", "skipped", "error")
_SCORES = dict.fromkeys(_RIGHT.split(), 1.0) | dict.fromkeys(_WRONG.split(), 0.0)


def read_labels(path: Path, cases: Collection[str], repeats: int) -> Labels:
    """`cases` and `repeats` are those of the exam that was labelled."""
    ids = {_text(name): name for name in cases} | {name: name for name in cases}
    labels: dict[tuple[str, int], Grade] = {}
    places: dict[tuple[str, int], str] = {}
    for place, written in _rows(path):
        where = f"{path}, {place}"
        cells = by_role(written, _COLUMNS, where)
        word = _text(cells.get("label"))
        if word.casefold() in _UNLABELLED:
            continue
        score = _SCORES.get(_whole(word.casefold().rstrip("\ufe0f")))
        if score is None:
            raise BadInput(f"{where}: cannot read the label {word!r:.60}. Write pass or fail.")
        name = _text(cells.get("id"))
        if (case := ids.get(name) or ids.get(_whole(name))) is None:
            raise BadInput(f"{where}: the run has no case {name!r:.60}. {suggest(name, cases)}")
        key = case, _repeat(_text(cells.get("repeat")), repeats, where)
        if key in labels and labels[key].score != score:
            raise BadInput(f"{where}: {case!r} has the opposite label at {places[key]}. Keep one.")
        reason = _text(cells.get("reason")) or f"Labelled {'right' if score else 'wrong'}."
        labels[key], places[key] = Grade(score=score, reasons=[reason]), place
    if not labels:
        raise BadInput(f"{path} holds no label. Give each row a case's id, and pass or fail.")
    return labels


def _rows(path: Path) -> Iterator[TableRow]:
    """Of a CSV, JSON, JSONL or Parquet file, or of a workbook."""
    suffix, file = path.suffix.lower(), str(path)
    if is_workbook(path):
        return sheet_rows(read_sheet(path, columns=_COLUMNS)[1], file, _COLUMNS)
    if suffix in parquet.SUFFIXES:
        return object_rows(parquet.read_rows(path), file)
    text = unfenced(read_text(path, _WHAT))
    one_to_a_line = re.match(r"\s*\{.*\}\s*\n\s*\{", text)
    if suffix in (".jsonl", ".ndjson") or one_to_a_line:
        return jsonl_rows(text, file)
    if suffix in (".json", ".yaml", ".yml"):
        return object_rows(_items(read_data(path, _WHAT)), file)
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


def _repeat(cell: str, repeats: int, where: str) -> int:
    if not cell and repeats > 1:
        raise BadInput(
            f"{where}: the run has {repeats} answers to each case. Say which one is labelled, in "
            "a 'repeat' column that counts from 0."
        )
    number = _whole(cell or "0")
    if not number.isdecimal() or len(number) > 9 or int(number) >= repeats:
        raise BadInput(f"{where}: repeat cannot be {cell!r:.20}. It runs from 0 to {repeats - 1}.")
    return int(number)


def _text(cell: object) -> str:
    return "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip()


def _whole(text: str) -> str:
    """Spreadsheets and pandas write 1 as 1.0 or 1,00."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)
