"""The judge of one metric, and the cases that it is to judge."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalkit import Case, Grade, Judge, Models, World
from evalkit.grading import Aspect, Expectation
from evalkit_plugins.judges.criteria.catalogue import FINAL_STATE_NAME, OF_THE_ANSWER
from evalkit_plugins.judges.criteria.file import Metric, list_covered

if TYPE_CHECKING:
    from google.adk.evaluation.eval_rubrics import RubricScore
    from google.adk.evaluation.evaluator import EvaluationResult


class NoScore(Exception):
    """A metric ran and gave nothing usable, which says nothing about the agent."""


class MetricJudge(Judge):
    name = "criteria"

    def __init__(self, options: Any, world: World, models: Models, metric: Metric) -> None:
        super().__init__(options, world, models)
        self.metric = metric
        self.label = metric.name
        if options.threshold is None:
            self.threshold = metric.scaled(metric.threshold)
        self.beside: dict[Path | None, Sequence[Metric]] = {}
        """The criteria files that ask for this metric in just this form, with all their metrics."""
        self.user_simulator: dict[str, Any] | None = None
        """Their `user_simulator_config`."""
        self.notes: Sequence[str] = ()
        """What those files ask for that is not applied, for the user to be told once."""

    def covers(self, case: Case) -> bool:
        return self.world.criteria_file(case) in self.beside

    def user_config(self, case: Case) -> dict[str, Any] | None:
        return self.user_simulator if self.covers(case) else None

    def skips(self, case: Case) -> str | None:
        return self.lacks(case) if self.covers(case) else "The case's criteria do not ask for it."

    def reads(self, case: Case) -> Sequence[Expectation]:
        return list_covered(self.beside[self.world.criteria_file(case)], case)

    def needs(self, case: Case) -> set[Aspect]:
        if self.label == FINAL_STATE_NAME:
            return {"state"}
        return set() if self.label in OF_THE_ANSWER and not self.metric.function else {"calls"}

    def lacks(self, case: Case) -> str | None:
        """What the metric needs and the case does not have."""
        return None

    def graded(self, score: float, reasons: list[str]) -> Grade:
        """A score on the metric's own scale, as a grade."""
        low, high = self.metric.interval
        # Cut off at the bottom of the scale, such a score would pass a threshold that it is under.
        if not math.isfinite(score) or (score < low and score < self.metric.threshold <= low):
            raise NoScore(f"{self.label} scored {score}, outside {low:g} to {high:g}")
        scaled = self.metric.scaled(score)
        if scaled != score:
            reasons = [*reasons, f"Scored {score:g}, on a scale from {low:g} to {high:g}."]
        return Grade(score=scaled, reasons=reasons)


def rationales(result: EvaluationResult, numbers: Sequence[int], turns: int) -> list[str]:
    """What an evaluator said, worst first. `numbers` are those of the turns that it was given."""
    found: list[tuple[float, str]] = []
    for number, turn in zip(numbers, result.per_invocation_results, strict=False):
        where = f" (turn {number})" if turns > 1 else ""
        found += [_rationale(each, where) for each in turn.rubric_scores or []]
    found = found or [_rationale(each, "") for each in result.overall_rubric_scores or []]
    if not found and turns > 1:
        found = [
            (turn.score, f"Scored {turn.score:.2f} (turn {number})")
            for number, turn in zip(numbers, result.per_invocation_results, strict=False)
            if turn.score is not None
        ]
    return [reason for _, reason in sorted(found, key=lambda pair: pair[0])]


def _rationale(rubric: RubricScore, where: str) -> tuple[float, str]:
    text = f"{rubric.rubric_id}. {rubric.rationale or ''}".rstrip() + where
    if rubric.score is None:
        return math.inf, text
    mark = {0.0: "Not met", 1.0: "Met"}.get(rubric.score, f"Scored {rubric.score:.2f}")
    return rubric.score, f"{mark}: {text}"
