"""A plain table of prompts and references as an exam: one case of one turn to a row."""

import json
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.files import parse_json, read_text, unfenced
from evalkit.core.case import Case
from evalkit.evalsets import legacy
from evalkit.evalsets.columns import CASE_COLUMNS
from evalkit.evalsets.record import Record
from evalkit.evalsets.rows import csv_rows, jsonl_rows

READERS = {
    ".csv": csv_rows,
    ".tsv": csv_rows,
    ".txt": csv_rows,  # Excel's "Unicode Text"
    ".jsonl": jsonl_rows,
    ".ndjson": jsonl_rows,
}


def read_table(path: Path) -> list[Case]:
    text = unfenced(read_text(path, "the table"))
    cases, places, unnamed = [], dict[str, str](), Counter[str]()
    for place, cells in READERS[path.suffix.lower()](text, str(path), CASE_COLUMNS):
        where = f"{path}, {place}"
        row = Record(_as_legacy_turn(cells, where), legacy.TURN, where)
        turn = legacy.read_turn(row)
        case_id = _text(cells.get("id"))
        if not case_id:
            case_id = _id_from(turn.user)
            unnamed[case_id] += 1
            case_id += f"-{unnamed[case_id]}" if unnamed[case_id] > 1 else ""
        if case_id in places:
            raise row.error(f"the id {case_id!r} is also at {places[case_id]}. Rename one.")
        places[case_id] = place
        cases.append(Case(id=case_id, turns=[turn], state=row.data("initial_state")))
    return cases


def _as_legacy_turn(cells: dict[str, Any], where: str) -> dict[str, Any]:
    if isinstance(cells["prompt"], dict | list):
        raise BadInput(f"{where}: expected the prompt as text. For several turns, use an evalset.")
    if isinstance(cells.get("reference"), list):
        raise BadInput(f"{where}: expected one reference, found a list. Keep one, as text.")
    turn: dict[str, Any] = {
        "query": _text(cells["prompt"]),
        "reference": _text(cells.get("reference")),
    }
    if not turn["query"]:
        raise BadInput(f"{where}: the prompt is empty. Fill it in, or delete the row.")
    for role in ("expected_tool_use", "initial_state"):
        value = cells.get(role)
        if isinstance(value, str):
            value = parse_json(value, f"{where}, in the {role} cell") if value.strip() else None
        turn[role] = value
    return turn


def _text(value: object) -> str:
    if value is None or value != value:  # pandas writes an empty cell as NaN
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _id_from(prompt: str) -> str:
    """Made from the prompt, so that adding or sorting rows moves no case to another split."""
    text = " ".join(unicodedata.normalize("NFKC", prompt).casefold().split())
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text[:30])
    return "-".join([*letters.split()[:4], digest(text)[:6]])
