"""The columns beside a case's prompt and reference: tags, `critical`, assertions and facts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, get_args

from evalkit._util.errors import BadInput
from evalkit._util.options import validated
from evalkit._util.yaml_loader import as_data
from evalkit.core.assertions import Assertions
from evalkit.core.case import Match
from evalkit.core.probe import Probe
from evalkit.core.stubs import read_stubs
from evalkit.evalsets import vocabulary
from evalkit.evalsets.cells import Cell, is_blank, to_changes, to_data, to_list, to_number, to_text
from evalkit.evalsets.columns import FACT, bare_heading, whole_heading
from evalkit.evalsets.phrases import SEPARATORS, to_phrases
from evalkit.evalsets.record import snake

_YES = "yes y true t 1 1.0 x ✓ ✔ ✅ vrai oui wahr ja sí"
_NO = "no n false f 0 0.0 faux non falsch nein"
_CHOICES: dict[str, dict[str, object]] = {
    "critical": dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False),
    "confirm": {"approve": "approve", "reject": "reject"},
    "match": {each.lower().replace("_", gap): each for each in get_args(Match) for gap in "_ -"},
}
_WRITE = {
    "critical": "yes or no",
    "confirm": "approve or reject",
    "match": "how tool calls are matched: exact, in order or any order",
}

NOTHING = ("", "-", "\u2013", "\u2014", "n/a")
_SHEET_ERRORS = ("#REF!", "#N/A", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#ERROR!")

# In brackets after a heading, these would make it another check, or change its unit.
_QUALIFIER = re.compile(
    r"(?<![a-z])(any|either|or|one_of|at_least|not|never|regexp?|patterns?|sensitive|exact|whole"
    r"|ms|milliseconds|min|minutes|cents|thousands|k|words|phrases)(?![a-z])"
)
_CHECKED_HEADINGS = (
    "reference, must mention, must not mention, approx, equals, regex, json_schema, rubric, "
    "expected_tool_use, forbidden, changes, final_state, max_seconds, max_tokens and max_cost"
)

# Judges read these facts in the shape of ADK's rubrics.
_RESERVED = ("rubrics", "turn_rubrics")
_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")


def classify(heading: str, value: object) -> Cell:
    """The cell of a column that is none of a case's main ones."""
    if _INDEX.fullmatch(heading) and re.fullmatch(r"\d+(\.0)?", to_text(value)):
        return Cell(heading, "index", value)
    role = find_role(heading)
    if role == "facts" and bare_heading(heading) == "metadata" and isinstance(value, dict):
        for key, item in value.items():
            if find_role(str(key)) in ("unknown", *vocabulary.CHECKED) and not is_blank(item):
                raise BadInput(
                    f"{key!r} under {heading!r} reads like an expectation, and would not be "
                    f"checked there. Move it out, or rename {heading!r} to 'fact:{heading}'."
                )
    return as_fact(heading, value) if role == "facts" else Cell(heading, role, value)


@lru_cache(maxsize=1024)
def find_role(heading: str) -> str:
    """It is "unknown" for a heading that reads like an expectation and is not understood."""
    if heading.startswith("_") or heading == "#":
        return "note"
    if FACT.match(heading):
        return "facts"
    whole, bare = whole_heading(heading), bare_heading(heading)
    if role := vocabulary.find_role(whole):
        return role
    if role := vocabulary.find_role(bare):
        remarks = set(_QUALIFIER.findall(whole.replace(bare, "", 1)))
        if role in ("contains", "not_contains"):
            remarks -= {"words", "phrases", *(["any"] if role == "not_contains" else [])}
        return "unknown" if remarks and role in vocabulary.CHECKED else role
    return "unknown" if any(map(vocabulary.reads_as_expectation, (whole, bare))) else "facts"


def as_fact(heading: str, value: object, name: str = "") -> Cell:
    return Cell(heading, "facts", as_data(value, numbers=False), _name_fact(name or heading))


@lru_cache(maxsize=1024)
def _name_fact(heading: str) -> str:
    if marked := FACT.match(heading):
        heading = heading[marked.end() :]
    text = snake(unicodedata.normalize("NFKC", heading))
    words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()
    name = "_".join(words) or heading
    return f"{name}_column" if name in _RESERVED else name


def _explain_unknown(heading: str) -> str:
    own = heading.removeprefix("expectations.")  # as MLflow's are shown
    name = whole_heading(own)
    if vocabulary.names_calls(name):
        mend = "Expected calls and their arguments go in one column, 'expected_tool_use'."
    elif meant := vocabulary.find_misspelt(name):
        mend = f"Did you mean {meant!r}?"
    else:
        mend = f"Those that are checked are {_CHECKED_HEADINGS}."
    return (
        f"the column {heading!r} reads like an expectation, and would not be checked. {mend} "
        f"If a judge of your own reads it, rename it 'fact:{own}'. If it is a note, '_{own}'."
    )


def _choice(cell: Cell) -> str:
    return to_text(cell.value).casefold().rstrip("\ufe0f")


def says_nothing(cell: Cell) -> bool:
    """Whether it is blank, or holds what people type for none. A fact or an answer may be that."""
    return is_blank(cell.value) if cell.role in ("facts", "equals") else _choice(cell) in NOTHING


def read_extras(cells: Iterable[Cell]) -> dict[str, Any]:
    """The fields of `Case` that these cells set. The caller adds the row to a `BadInput`."""
    values: dict[str, Any] = {}
    facts: dict[str, Any] = {}
    lists = defaultdict[str, list[Any]](list)
    for cell in cells:
        if cell.role in ("note", "index", "persona") or says_nothing(cell):
            continue
        if cell.role == "facts":
            key = cell.key
            while key in facts:
                key += "_"
            facts[key] = to_text(cell.value) if isinstance(cell.value, str) else cell.value
            continue
        if cell.role == "unknown":
            if cell.value in ([], {}):
                continue
            raise BadInput(_explain_unknown(cell.heading))
        if cell.role in vocabulary.CHECKED and cell.value in _SHEET_ERRORS:
            raise BadInput(f"the column {cell.heading!r} shows {cell.value}. Mend its formula.")
        try:
            value = read_cell(cell)
        except BadInput as problem:
            raise BadInput(
                f"in the column {cell.heading!r}, {problem} If the column means something else, "
                f"rename it 'fact:{cell.heading}'."
            ) from None
        if isinstance(value, list):
            lists[cell.role] += value
        elif cell.role not in values:
            values[cell.role] = value
        elif values[cell.role] != value:
            raise BadInput(f"{cell.heading!r} gives {cell.role} a second value. Keep one.")
    values |= {role: _distinct(items) for role, items in lists.items() if items}
    if "rubrics" in values:
        facts["rubrics"] = _as_rubrics(values["rubrics"])
    asserted = {name: values[name] for name in Assertions.model_fields if name in values}
    fields = {
        "tags": values.get("tags"),
        "critical": values.get("critical"),
        "assertions": validated(Assertions, asserted) if asserted else None,
        "tools": values.get("stubs"),
        "confirm": values.get("confirm"),
        "probe": values.get("probe"),
        "match": values.get("match"),
        "final_state": values.get("final_state"),
        "facts": facts,
    }
    # An empty list of forbidden tools overrules the world's.
    forbidden = {"forbidden": values.get("forbidden", [])} if "forbidden" in lists else {}
    changes = {"changes": values["changes"]} if "changes" in values else {}
    return {name: value for name, value in fields.items() if value} | forbidden | changes


def read_cell(cell: Cell) -> object:
    match cell.role:
        case "critical" | "confirm" | "match":
            if _choice(cell) not in _CHOICES[cell.role]:
                raise BadInput(f"cannot read {cell.value!r:.60}. Write {_WRITE[cell.role]}.")
            return _CHOICES[cell.role][_choice(cell)]
        case "tags" if isinstance(cell.value, dict):
            return [f"{key}:{to_text(value)}" for key, value in cell.value.items()]
        case "tags":
            return to_list(cell.value, f",{SEPARATORS}")
        case "contains" | "not_contains":
            return to_phrases(cell.value, bans=cell.role == "not_contains")
        case "forbidden":
            if (names := to_tool_names(cell.value)) is None:
                raise BadInput(
                    f"expected the names of tools, found {cell.value!r:.60}. What may not be said "
                    "goes under 'must not mention'."
                )
            return names
        case "approx":
            return _read_approx(cell.value)
        case "rubrics":
            return to_list(cell.value, "\n")
        case "regex":  # where a semicolon, and even ["'], is part of the pattern
            return to_list(cell.value if isinstance(cell.value, list) else _lines(cell.value))
        case "equals":
            return to_text(cell.value)
        case "stubs" | "probe":
            written = (
                cell.value if isinstance(cell.value, dict) else to_data(cell.value, "the cell")
            )
            return read_stubs(written) if cell.role == "stubs" else validated(Probe, written)
        case "changes":
            is_word = isinstance(cell.value, str) and "{" not in cell.value  # such as "none"
            return to_changes(cell.value if is_word else to_data(cell.value, "the cell"))
        case "json_schema" | "final_state":
            if not isinstance(data := to_data(cell.value, "the cell"), dict):
                raise BadInput("expected a JSON object.")
            return data
    return to_number(cell.value, whole=cell.role == "max_tokens")


def to_tool_names(value: object) -> list[str] | None:
    """`None` if the cell holds anything else."""
    if to_text(value).casefold() == "none":
        return []
    names = to_list(value, f",{SEPARATORS}")
    return names if all(re.fullmatch(r"\w[\w.:-]*", name) for name in names) else None


def _read_approx(value: object) -> list[Any]:
    if isinstance(value, str) and value.startswith(("[", "{")):
        value = to_data(value, "the cell")
    if isinstance(value, dict | list):
        return value if isinstance(value, list) else [value]
    text = "".join(c for c in to_text(value) if unicodedata.category(c) != "Sc")  # $45 is 45
    return to_list(text, SEPARATORS)


def _distinct(items: list[Any]) -> list[Any]:
    return list({repr(item): item for item in items}.values())


def _lines(value: object) -> list[str]:
    return to_text(value).split("\n")


def _as_rubrics(texts: Sequence[str]) -> list[dict[str, Any]]:
    return [
        {"rubric_id": f"rubric_{n}", "rubric_content": {"text_property": text}}
        for n, text in enumerate(texts, start=1)
    ]
