"""A table's cell as text, a list, a number or JSON. The caller adds the place to an error."""

import ast
import json
import re
import unicodedata
import warnings
from contextlib import suppress
from typing import Any, NamedTuple, Self

from evalkit._util.errors import BadInput
from evalkit._util.files import parse_json
from evalkit._util.yaml_loader import as_data


class Cell(NamedTuple):
    heading: str
    role: str
    """What its column became, such as "prompt", "tags" or "facts"."""
    value: Any
    key: str = ""
    """A fact's name."""


class Unreadable(str):
    """A workbook's cell with no value to rely on. It is refused only where a case needs it."""

    problem: str

    def __new__(cls, text: str, problem: str) -> Self:
        cell = super().__new__(cls, text)
        cell.problem = problem
        return cell


def is_blank(value: object) -> bool:
    # pandas writes an empty cell as NaN
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def to_text(value: object) -> str:
    if is_blank(value):
        return ""
    if isinstance(value, str):
        return str(value).strip()
    return json.dumps(as_data(value), ensure_ascii=False) if _is_json(value) else str(value)


def _is_json(value: object) -> bool:
    return isinstance(value, dict | list | int | float)


def to_prompt(value: object, what: str) -> object:
    """Text, which Inspect and MLflow may wrap as a list of one message."""
    match value:
        case [{"role": "user", "content": str(text)}]:
            return text
        case [{"role": "user", "content": [{"type": "text", "text": str(text)}]}]:
            return text
        case [*messages] if any(
            isinstance(m, dict) and m.get("role") == "system" for m in messages
        ):
            raise BadInput(f"{what} has a system message, and the agent has its own. Remove it.")
        case list() | dict():
            raise BadInput(
                f"expected {what} as text, or as one message of the user's that is only text. For "
                "several turns, use an evalset."
            )
    return value


def to_data(value: object, where: str) -> Any:
    """JSON, or the Python notation in which pandas saves a list or a dict. `None` if blank."""
    if is_blank(value):
        return None
    if not isinstance(value, str):
        return as_data(value)
    try:
        return parse_json(value, where)
    except BadInput:
        if (text := _python_to_json(value)) is None:
            raise
    return parse_json(text, where)


def to_changes(data: object) -> dict[str, Any]:
    """A case's `changes`, whose keys are JSON Pointers."""
    mend = 'as in {"/orders/A1/status": "cancelled"}, or {} for no change.'
    if not isinstance(data, dict):
        raise BadInput(f"expected each changed field's path with its new value, {mend}")
    for path in data:
        if not str(path).startswith("/"):
            raise BadInput(
                f"expected a path that starts with /, found {path!r:.60}. Write it {mend}"
            )
    return data


def _python_to_json(text: str) -> str | None:
    if re.match(r"\s*[\[{]", text) and re.search(r"'|True|False|None", text):
        failures = (ValueError, TypeError, SyntaxError, MemoryError, RecursionError)
        with suppress(*failures), warnings.catch_warnings(action="ignore"):
            return json.dumps(ast.literal_eval(text.strip()))
    return None


def find_list(value: object) -> list[Any] | None:
    """The list that the cell is, or that is written in it with quotes."""
    if isinstance(value, str) and re.fullmatch(r"""\[\s*(["'].*["']\s*)?\]""", value, re.DOTALL):
        with suppress(BadInput):
            value = to_data(value, "")
    return value if isinstance(value, list) else None


def to_list(value: object, separators: str = ";\n") -> list[str]:
    """The items of a list, of a list written in the cell, or of text between separators."""
    if (items := find_list(value)) is None:
        items = re.split(f"[{separators}]", to_text(value))
    if isinstance(value, dict) or any(isinstance(item, dict | list) for item in items):
        raise BadInput("expected text, or a list of texts.")
    return [text for text in map(to_text, items) if text]


def to_number(value: object, *, whole: bool = False) -> float:
    """A number as people type it, with a currency sign or a decimal comma."""
    written = to_text(value)
    text = "".join(
        c
        for c in unicodedata.normalize("NFKC", written)
        if not (c.isspace() or unicodedata.category(c) == "Sc")
    )
    if whole and re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", text):
        text = re.sub("[.,]", "", text)
    elif re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        meanings = text.replace(",", ""), text.replace(",", ".")
        raise BadInput(f"{written!r} could be {' or '.join(meanings)}. Write one of those.")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise BadInput(f"expected a number, found {written!r:.60}.") from None
