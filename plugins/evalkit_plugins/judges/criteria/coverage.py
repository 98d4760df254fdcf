"""Which of a case's expectations the metrics of a criteria file check."""

from collections.abc import Sequence

from evalkit import Case
from evalkit.grading import Expectation
from evalkit_plugins.judges.criteria.catalogue import (
    BUILTINS,
    FINAL_STATE_NAME,
    RESPONSE_MATCH,
    TRAJECTORY,
)
from evalkit_plugins.judges.criteria.file import Metric


def list_covered(metrics: Sequence[Metric], case: Case) -> list[Expectation]:
    """A custom metric covers none, since nothing says what its function reads."""
    names = {metric.name for metric in metrics if not metric.function}
    groups = [case.facts.get("rubrics") or [], *(case.facts.get("turn_rubrics") or [])]
    applied = {BUILTINS[name].rubric_type for name in names & BUILTINS.keys()} - {None}
    covered: dict[Expectation, object] = {
        "reference": names & {RESPONSE_MATCH, "final_response_match_v2"},
        # The metric knows nothing of a case's own rule, or of a whole conversation's calls.
        "calls": TRAJECTORY in names and case.match is None and case.calls is None,
        "rubrics": all(rubric.get("type") in applied for group in groups for rubric in group),
        "final_state": any(metric.name == FINAL_STATE_NAME for metric in metrics),
    }
    return [kind for kind, holds in covered.items() if holds]
