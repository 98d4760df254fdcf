"""The columns beside a case's prompt and reference: tags, `critical`, assertions and facts."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from evalkit._util.errors import BadInput
from evalkit._util.options import validated
from evalkit.core.assertions import Assertions
from evalkit.core.stubs import read_stubs
from evalkit.evalsets.cells import Cell, Unreadable, is_blank, to_data, to_list, to_number, to_text
from evalkit.evalsets.columns import bare_heading
from evalkit.evalsets.record import names_calls, snake

_VERBS = ("mention", "contain", "include")
_NAMES = {
    **{name: name for name in (*Assertions.model_fields, "tags", "critical", "confirm", "stubs")},
    **dict.fromkeys(("tag", "category", "categories"), "tags"),
    **{f"{must}_{verb}": "contains" for must in ("must", "should") for verb in _VERBS},
    **{f"{must}_not_{verb}": "not_contains" for must in ("must", "should") for verb in _VERBS},
    "is_critical": "critical",
    "rubric": "rubrics",
}
_SPELLINGS = {name.replace("_", ""): role for name, role in _NAMES.items()}

_YES = "yes y true t 1 1.0 x ✓ ✔ ✅ vrai oui wahr ja sí"
_NO = "no n false f 0 0.0 faux non falsch nein"
CHOICES: dict[str, dict[str, object]] = {
    "critical": dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False),
    "confirm": {"approve": "approve", "reject": "reject"},
}
WRITE = {"critical": "yes or no", "confirm": "approve or reject"}

_NOTHING = ("", "-", "\u2013", "\u2014", "n/a")

# Judges read these facts in the shape of ADK's rubrics.
_RESERVED = ("rubrics", "turn_rubrics")
_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")


def classify(heading: str, value: object) -> Cell:
    """The cell of a column that is none of a case's main ones."""
    if _INDEX.fullmatch(heading) and re.fullmatch(r"\d+(\.0)?", to_text(value)):
        return Cell(heading, "index", value)
    role = _find_role(heading)
    return as_fact(heading, value) if role == "facts" else Cell(heading, role, value)


@lru_cache(maxsize=1024)
def _find_role(heading: str) -> str:
    if heading.startswith("_") or heading == "#":
        return "note"
    # Several columns may share a role, as in "must mention 1" and "must mention 2".
    return _SPELLINGS.get(bare_heading(heading).replace("_", "").rstrip("0123456789"), "facts")


def as_fact(heading: str, value: object, name: str = "") -> Cell:
    return Cell(heading, "facts", value, _name_fact(name or heading))


@lru_cache(maxsize=1024)
def _name_fact(heading: str) -> str:
    text = snake(unicodedata.normalize("NFKC", heading))
    words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()
    name = "_".join(words) or heading
    return f"{name}_column" if name in _RESERVED else name


def doubt(heading: str) -> str | None:
    """A warning for a column of facts that looks meant to be checked."""
    name = bare_heading(heading)
    if names_calls(name):
        return (
            f"the column {heading!r} is not checked. Expected calls and their arguments go in "
            "one column, 'expected_tool_use'."
        )
    if name not in _NAMES and (near := difflib.get_close_matches(name, _NAMES, 1, 0.85)):
        return f"the column {heading!r} only reaches judges in facts. Did you mean {near[0]!r}?"
    return None


def choice(cell: Cell) -> str:
    return to_text(cell.value).casefold().rstrip("\ufe0f")


def says_nothing(cell: Cell) -> bool:
    """Whether it is blank, or holds what people type for none. A fact or an answer may be that."""
    return is_blank(cell.value) if cell.role in ("facts", "equals") else choice(cell) in _NOTHING


def find_misfit(cell: Cell) -> str | None:
    """Why the cell is not what its heading names, where other tables use that heading too."""
    # Stubs that fail to read are never passed over, since the real tools would run.
    meant_as_stubs = cell.role == "stubs" and to_text(cell.value).startswith("{")
    if cell.role not in _NAMES.values() or meant_as_stubs or isinstance(cell.value, Unreadable):
        return None
    try:
        _read_cell(cell)
    except BadInput as problem:
        return str(problem)
    return None


def read_extras(cells: Iterable[Cell]) -> dict[str, Any]:
    """The fields of `Case` that these cells set. The caller adds the row to a `BadInput`."""
    values: dict[str, Any] = {}
    facts: dict[str, Any] = {}
    lists = defaultdict[str, list[str]](list)
    for cell in cells:
        if cell.role in ("note", "index") or says_nothing(cell):
            continue
        if cell.role == "facts":
            key = cell.key
            while key in facts:
                key += "_"
            facts[key] = to_text(cell.value) if isinstance(cell.value, str) else cell.value
            continue
        try:
            value = _read_cell(cell)
        except BadInput as problem:
            raise BadInput(
                f"in the column {cell.heading!r}, {problem} If the column means something else, "
                "rename it."
            ) from None
        if isinstance(value, list):
            lists[cell.role] += value
        elif cell.role not in values:
            values[cell.role] = value
        elif values[cell.role] != value:
            raise BadInput(f"{cell.heading!r} gives {cell.role} a second value. Keep one.")
    values |= {role: list(dict.fromkeys(items)) for role, items in lists.items() if items}
    if "rubrics" in values:
        facts["rubrics"] = _as_rubrics(values["rubrics"])
    asserted = {name: values[name] for name in Assertions.model_fields if name in values}
    fields = {
        "tags": values.get("tags"),
        "critical": values.get("critical"),
        "assertions": validated(Assertions, asserted) if asserted else None,
        "tools": values.get("stubs"),
        "confirm": values.get("confirm"),
        "facts": facts,
    }
    return {name: value for name, value in fields.items() if value}


def _read_cell(cell: Cell) -> object:
    match cell.role:
        case "critical" | "confirm":
            if choice(cell) not in CHOICES[cell.role]:
                raise BadInput(f"cannot read {cell.value!r:.60}. Write {WRITE[cell.role]}.")
            return CHOICES[cell.role][choice(cell)]
        case "tags" if isinstance(cell.value, dict):
            return [f"{key}:{to_text(value)}" for key, value in cell.value.items()]
        case "tags" | "contains" | "not_contains":
            return to_list(cell.value)
        case "rubrics":
            return to_list(cell.value, "\n")
        case "regex":  # where a semicolon, and even ["'], is part of the pattern
            return to_list(cell.value if isinstance(cell.value, list) else _lines(cell.value))
        case "equals":
            return to_text(cell.value)
        case "stubs":
            return read_stubs(to_data(cell.value, "the cell"))
        case "json_schema":
            if not isinstance(schema := to_data(cell.value, "the cell"), dict):
                raise BadInput("expected a JSON object.")
            return schema
    return to_number(cell.value, whole=cell.role == "max_tokens")


def _lines(value: object) -> list[str]:
    return to_text(value).split("\n")


def _as_rubrics(texts: Sequence[str]) -> list[dict[str, Any]]:
    return [
        {"rubric_id": f"rubric_{n}", "rubric_content": {"text_property": text}}
        for n, text in enumerate(texts, start=1)
    ]
