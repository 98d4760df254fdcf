"""A user's own verdicts on stored attempts."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path

from evalkit._util.errors import BadInput, suggest
from evalkit.core.verdict import Grade
from evalkit.evalsets.label_rows import rows

Labels = Mapping[tuple[str, int], Grade]
"""By case id and repeat."""

_RIGHT = "pass passed true yes y t 1 right correct good ok vrai oui wahr ja ✓ ✔ ✅"
_WRONG = "fail failed false no n f 0 wrong incorrect bad faux non falsch nein ✗ ✘ ❌"
_UNLABELLED = ("", "none", "null", "nan", "na", "n/a", "#n/a", "-", "?", "skip", "skipped", "error")
_SCORES = dict.fromkeys(_RIGHT.split(), 1.0) | dict.fromkeys(_WRONG.split(), 0.0)


def read_labels(path: Path, cases: Collection[str], repeats: int) -> Labels:
    """`cases` and `repeats` are those of the exam that was labelled."""
    ids = {_text(name): name for name in cases} | {name: name for name in cases}
    labels: dict[tuple[str, int], Grade] = {}
    places: dict[tuple[str, int], str] = {}
    for place, cells in rows(path):
        where, word = f"{path}, {place}", _text(cells.get("label"))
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
