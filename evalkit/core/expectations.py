"""The kinds of thing that a case can expect, so that none goes unchecked in silence."""

from collections.abc import Mapping
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator

from evalkit._util.phrases import counted
from evalkit.core.assertions import Assertions
from evalkit.core.case import Case

Expectation = Literal[
    "assertions", "reference", "calls", "forbidden", "changes", "final_state", "rubrics"
]
EXPECTATIONS: tuple[Expectation, ...] = get_args(Expectation)
Expectations = Annotated[
    list[Expectation], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
"""For an option. One name may stand for a list of one."""

MEND = "Use judge=auto, or list what your own judge reads in its `checks`."

_NO_ASSERTIONS = Assertions()


def list_expectations(case: Case) -> list[Expectation]:
    stated = {
        "assertions": case.assertions not in (None, _NO_ASSERTIONS),
        "reference": any(turn.reference and turn.reference.strip() for turn in case.turns),
        "calls": case.expected_calls is not None,
        "forbidden": case.forbidden,
        "changes": case.changes is not None,
        "final_state": case.final_state,
        "rubrics": case.facts.get("rubrics") or any(case.facts.get("turn_rubrics") or ()),
    }
    return [kind for kind in EXPECTATIONS if stated[kind]]


def describe_unchecked(counts: Mapping[str, int]) -> str:
    kinds = ", ".join(f"{kind} in {counted(n, 'case')}" for kind, n in counts.items())
    return f"Unchecked, since no chosen judge reads them: {kinds}."
