"""A user's `custom_metrics`, called as ADK calls them and held to their threshold."""

import math
from typing import Any

from google.adk.evaluation.eval_metrics import BaseCriterion, EvalMetric, EvalStatus
from google.adk.evaluation.evaluator import EvaluationResult

from evalkit import Case, Grade, Models, Skip, Transcript, World
from evalkit.grading import to_invocations
from evalkit.plugin import validated
from evalkit_plugins.judges.calling import call, load_function
from evalkit_plugins.judges.criteria.base import MetricJudge, NoScore, rationales
from evalkit_plugins.judges.criteria.file import Metric

_PARAMETERS = ("eval_metric", "actual_invocations", "expected_invocations", "conversation_scenario")
_DECIDED = {EvalStatus.PASSED: True, EvalStatus.FAILED: False}


class CustomMetric(MetricJudge):
    def __init__(self, options: Any, world: World, models: Models, metric: Metric) -> None:
        super().__init__(options, world, models, metric)
        assert metric.function
        self._function = load_function(metric.function, f"custom_metrics.{self.label}", _PARAMETERS)
        criterion = {"threshold": metric.threshold, **metric.options}
        # As in ADK, the threshold is on the criterion alone.
        self._eval_metric = EvalMetric(
            metric_name=metric.name,
            criterion=validated(BaseCriterion, criterion, f"criteria.{metric.name}"),
            custom_function_path=metric.function,
        )

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        # Copies, so that a function that changes its arguments misleads no other judge.
        case, transcript = case.model_copy(deep=True), transcript.model_copy(deep=True)
        result = await call(
            self._function,
            self._eval_metric.model_copy(deep=True),
            *to_invocations(case, transcript),
        )
        if not isinstance(result, EvaluationResult):
            raise NoScore(
                f"{self.metric.function} returned {result!r:.80}, not an EvaluationResult"
            )
        status, turns = result.overall_eval_status, len(transcript.turns)
        reasons = rationales(result, range(1, turns + 1), turns)
        if result.overall_score is None:
            if status not in _DECIDED:
                raise Skip(f"{self.metric.function} gave no score for this case.")
            said = f"{self.metric.function} said {status.name}, with no score."
            return Grade(score=_DECIDED[status], reasons=[said, *reasons])
        plain = f"{self.metric.function} scored {result.overall_score:g}."
        grade = self.graded(result.overall_score, reasons or [plain])
        passed = grade.score >= self.threshold or math.isclose(grade.score, self.threshold)
        if _DECIDED.get(status, passed) != passed:
            grade.reasons.insert(
                0,
                f"Warning: {self.metric.function} said {status.name}, but its score of "
                f"{grade.score:g} {'meets' if passed else 'is under'} the threshold of "
                f"{self.threshold:g}, which decides.",
            )
            grade.counts["status_disagreements"] = 1
        return grade
