"""The records of an MLflow evaluation dataset: `inputs`, `expectations`, `outputs` and `tags`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from evalkit._util.errors import BadInput
from evalkit.evalsets.cells import Cell, is_blank, to_data, to_prompt, to_text
from evalkit.evalsets.columns import CASE_COLUMNS, FACT, PROMPT_COLUMN, find_columns
from evalkit.evalsets.extra_columns import as_fact, classify, find_role
from evalkit.evalsets.vocabulary import find_misspelt

FACT_LEAD = "The answer states or implies this: "
"""Makes a rubric of one of `expected_facts`."""


def is_record(row: Mapping[str, Any]) -> bool:
    """Whether its only prompt is an object of `inputs`. MLflow may repeat those as `request`."""
    inputs = _unpack(row.get("inputs")) if "expectations" in row else row.get("inputs")
    return isinstance(inputs, dict) and not CASE_COLUMNS.are_in(row.keys() - {"inputs", "request"})


def read_record(record: Mapping[str, Any]) -> list[Cell]:
    cells = _read_inputs(_unpack(record["inputs"]))
    for heading, value in record.items():
        if heading == "expectations":
            expectations = to_data(value, "the expectations") or {}
            if not isinstance(expectations, dict):
                raise BadInput("expected MLflow's 'expectations' as an object.")
            cells += [_read_expectation(str(name), each) for name, each in expectations.items()]
        elif heading == "tags":
            cells.append(Cell(heading, "tags", _unpack(value)))
        elif heading == "outputs":  # an earlier answer, right or wrong
            cells.append(as_fact(heading, value))
        elif heading != "inputs":
            cells.append(_read_other(heading, heading, value))
    return cells


def keep_others_as_facts(expectations: Mapping[str, Any]) -> dict[str, Any]:
    """For a row of `mlflow.genai.evaluate`, where other scorers read expectations of their own."""

    def is_ours(name: str) -> bool:
        role = CASE_COLUMNS.role_of(name) or find_role(name)
        known = (
            role not in ("facts", "unknown", "prompt", "goal", "persona")
            or name == "expected_facts"
        )
        return known or bool(FACT.match(name) or find_misspelt(name))

    return {name if is_ours(name) else f"fact:{name}": each for name, each in expectations.items()}


def _unpack(value: object) -> Any:
    """A CSV file holds an object as its text."""
    with suppress(BadInput):
        if isinstance(data := to_data(value, ""), dict):
            return data
    return value


def _read_inputs(inputs: dict[str, Any]) -> list[Cell]:
    """MLflow's conversation simulator keeps a `goal` and a `persona` here too."""
    names, roles = tuple(map(str, inputs)), {}
    if "goal" in names:
        roles = {"goal": "goal", "persona": "persona"}
    if not roles or PROMPT_COLUMN.are_in(names):
        asked = 0 if len(names) == 1 else find_columns(names, PROMPT_COLUMN)["prompt"]
        roles[names[asked]] = "prompt"
    return [
        Cell(f"inputs.{name}", roles[name], to_prompt(value, f"MLflow's inputs.{name}"))
        if name in roles
        else as_fact(f"inputs.{name}", value, name)
        for name, value in zip(names, inputs.values(), strict=True)
    ]


def _read_expectation(name: str, value: object) -> Cell:
    heading = f"expectations.{name}"
    if name == "expected_retrieved_context" and value:
        raise BadInput(f"MLflow's {name!r} has no meaning here. Remove it.")
    if name not in ("guidelines", "expected_facts"):
        cell = _read_other(heading, name, value)
        # Whatever its name, it is an expectation here.
        is_lost = cell.role == "facts" and not FACT.match(name)
        return cell._replace(role="unknown") if is_lost else cell
    items = [] if is_blank(value) else value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise BadInput(f"expected MLflow's {name!r} as a list of texts.")
    lead = FACT_LEAD if name == "expected_facts" else ""
    return Cell(heading, "rubrics", [lead + to_text(item) for item in items])


def _read_other(heading: str, name: str, value: object) -> Cell:
    role = CASE_COLUMNS.role_of(name)
    if role is None or role == "prompt":
        return classify(name, value)._replace(heading=heading)
    return Cell(heading, role, value)
