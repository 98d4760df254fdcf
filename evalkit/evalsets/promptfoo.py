"""promptfoo's tests: its `__expected` and other reserved columns, and its `vars` and `assert`."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from typing import Any

from evalkit._util.errors import BadInput
from evalkit.evalsets.cells import Cell, find_list, is_blank, to_list, to_number, to_text
from evalkit.evalsets.columns import CASE_COLUMNS
from evalkit.evalsets.extra_columns import as_fact, find_role

# The types that a cell may name before a colon. Any other text is an answer to equal.
_TYPES = """
    answer-relevance bleu classifier contains(-[a-z]+)? context-[a-z]+ conversation-relevance cost
    equals eval factuality finish-reason fn g-eval gleu grade guardrails icontains(-all|-any)?
    is-[a-z-]+ javascript latency levenshtein llm-rubric meteor model-graded-[a-z]+ moderation
    perplexity(-score)? pi python regex rouge-[a-z] ruby search-rubric similar skill-used
    starts-with tool-call-f1 trace-[a-z-]+ trajectory webhook word-count
"""
_ASSERTION = re.compile(
    rf"(?P<type>(not-)?({'|'.join(_TYPES.split())}))(\((?P<threshold>[\d.]+)\))?(:(?P<value>.*))?",
    re.DOTALL,
)
_READ = (
    "equals (of text), contains, icontains, contains-all, not-contains, not-contains-any, "
    "starts-with, regex, is-json, latency, cost and llm-rubric"
)


def is_test(row: Mapping[str, Any]) -> bool:
    """Whether the row is a test as promptfoo's YAML and JSON files write it."""
    return isinstance(row.get("vars"), dict) and not CASE_COLUMNS.are_in(row)


def split_test(test: Mapping[str, Any]) -> tuple[dict[str, Any], list[Cell]]:
    """A test's variables as plain columns, and the cells of all else in it."""
    cells: list[Cell] = []
    for key, value in test.items():
        if key == "assert" and isinstance(value, list):
            cells += [cell for each in value for cell in _read_object(each)]
        elif key == "metadata" and isinstance(value, dict):
            cells += [_read_metadata(f"metadata.{name}", str(name), value[name]) for name in value]
        elif key == "description":
            cells.append(as_fact(key, value))
        elif key != "vars" and value:
            raise BadInput(f"promptfoo's {key!r} has no meaning here. Remove it.")
    variables = {str(name): value for name, value in test["vars"].items()}
    for value in variables.values():
        _refuse_references(value)
    return variables, cells


def read_column(heading: str, value: object) -> list[Cell]:
    """The cells that one of the reserved columns stands for."""
    text, kind = to_text(value), heading.lower()
    if kind in ("__description", "__metric"):
        return [as_fact(heading, value)]
    if kind.startswith("__metadata:"):
        name = heading.partition(":")[2]
        if name.endswith("[]") and text:
            value = [item.replace(r"\,", ",").strip() for item in re.split(r"(?<!\\),", text)]
        return [_read_metadata(heading, name.removesuffix("[]"), value)]
    if not text:
        return [Cell(heading, "empty", None)]
    if not kind.startswith("__expected"):
        raise BadInput(f"promptfoo's {heading!r} has no meaning here. Remove that column.")
    if found := _ASSERTION.fullmatch(text):
        return list(_translate(heading, found["type"], found["value"], found["threshold"]))
    return list(_translate(heading, "equals", text, None))


def _read_metadata(heading: str, name: str, value: object) -> Cell:
    """Metadata may tag a case or make it critical, and asserts nothing."""
    role = find_role(name)
    is_label = role in ("tags", "critical")
    return Cell(heading, role, value) if is_label else as_fact(heading, value, name)


def _read_object(assertion: object) -> list[Cell]:
    if not isinstance(assertion, dict) or not isinstance(assertion.get("type"), str):
        raise BadInput("expected each of promptfoo's assertions as an object with a 'type'.")
    kind = assertion["type"]
    read = {"type", "value", "metric", *(["threshold"] if kind in ("latency", "cost") else [])}
    cells = list(_translate("assert", kind, assertion.get("value"), assertion.get("threshold")))
    for key in assertion:
        if key not in read:
            raise BadInput(f"promptfoo's {key!r} in an assertion has no meaning here. Remove it.")
    return cells


def _translate(heading: str, kind: str, value: object, threshold: object) -> Iterator[Cell]:
    _refuse_references(value)
    text = to_text(value)
    role: str
    read: object
    match kind.replace("icontains", "contains"):
        case "equals" if not isinstance(value, dict | list):
            yield Cell(heading, "reference", text)
            role, read = "equals", text
        case "contains" | "not-contains" | "starts-with" | "regex" if isinstance(
            value, list | dict
        ):
            raise BadInput(
                f"promptfoo's {kind!r} takes one text. For a list, use contains-all or "
                "not-contains-any."
            )
        case "contains":
            role, read = "contains", [text]
        case "not-contains":
            role, read = "not_contains", [text]
        case "contains-all":
            role, read = "contains", _split(kind, value)
        case "not-contains-any":
            role, read = "not_contains", _split(kind, value)
        case "starts-with":
            role, read = "regex", [rf"\A{re.escape(text)}"]
        case "regex":
            role, read = "regex", [text]
        case "llm-rubric" | "grade":
            role, read = "rubrics", [text]
        case "is-json":
            role, read = "json_schema", text or {}
        case "latency" | "cost":
            if threshold is None:
                raise BadInput(f"promptfoo's {kind!r} needs a threshold, as in {kind}(1000).")
            limit = to_number(threshold)
            role, read = ("max_cost", limit) if kind == "cost" else ("max_seconds", limit / 1000)
        case _:
            raise BadInput(
                f"promptfoo's assertion {kind!r} has no meaning here. Those that are read are "
                f"{_READ}. For others, write a checker function."
            )
    if (is_blank(value) or not read) and kind not in ("is-json", "latency", "cost"):
        raise BadInput(f"promptfoo's {kind!r} needs a value, as in '{kind}: text'.")
    yield Cell(heading, role, read)


def _split(kind: str, value: object) -> list[str]:
    """At commas, except in double quotes, where a quote is doubled or follows a backslash."""
    if isinstance(value, dict) or find_list(value) is not None:
        return to_list(value)
    text = io.StringIO(to_text(value).replace('\\"', '""'))
    try:
        rows = list(csv.reader(text, skipinitialspace=True, strict=True))
    except csv.Error:
        raise BadInput(
            f"promptfoo's {kind!r} has a quoted item that does not end at a comma. Write it as in "
            f'{kind}: "2,500", salary'
        ) from None
    return to_list([item for row in rows for item in row])


def _refuse_references(value: object) -> None:
    for text in map(to_text, value if isinstance(value, list) else [value]):
        if found := re.search(r"^(file://|package:)|\{\{\s*\w[^{}]*\}\}", text):
            raise BadInput(
                f"promptfoo would fill in {found[0]!r:.60}, and evalkit does not. Write out the "
                "text that it stands for."
            )
