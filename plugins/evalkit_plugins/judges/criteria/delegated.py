"""The built-in metrics that ADK's own evaluators compute."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

from google.adk.evaluation.eval_case import Invocation
from google.adk.evaluation.eval_metrics import EvalMetric
from google.adk.evaluation.evaluator import EvaluationResult, Evaluator

from evalkit import BadInput, Case, Grade, Grader, Models, Skip, Transcript, World
from evalkit.grading import to_invocations
from evalkit.plugin import validated
from evalkit_plugins.judges.calling import call
from evalkit_plugins.judges.comparator import NO_REFERENCE
from evalkit_plugins.judges.criteria import adk_private
from evalkit_plugins.judges.criteria.base import MetricJudge, NoScore, rationales
from evalkit_plugins.judges.criteria.catalogue import BUILTINS
from evalkit_plugins.judges.criteria.file import Metric
from evalkit_plugins.judges.criteria.recording import RecordingLlm
from evalkit_plugins.judges.turns import has_reference

_LACKING = {
    "reference": NO_REFERENCE,
    "calls": "The case expects no tool call.",
    "turns": "The case is a scenario, and the metric needs fixed turns.",
    "scenario": "The case has no conversation_scenario.",
    "rubrics": "Neither the criteria nor the case has a rubric of type {}.",
}

_NO_REQUESTS = (
    "The grader saw no instruction, tool declarations or grounding, because the transcript "
    "was stored without them. Run the agent again for a full verdict."
)


class DelegatedMetric(MetricJudge):
    calls_service = True

    def __init__(self, options: Any, world: World, models: Models, metric: Metric) -> None:
        super().__init__(options, world, models, metric)
        self._builtin = BUILTINS[metric.name]
        if self._builtin.vertex and not models.dry_run:
            _check_vertex(metric.name)
        criterion = validated(
            adk_private.evaluator_class(metric.name).criterion_type,
            {"threshold": metric.threshold, **metric.options},
            f"criteria.{metric.name}",
        )
        self._eval_metric = EvalMetric(
            metric_name=metric.name, threshold=metric.threshold, criterion=criterion
        )
        self._grader: Callable[[str], Grader] = cache(models.grader)
        self._default = models.default_model
        # Built once now, so that missing credentials are found before anything is spent.
        self._build([])

    def lacks(self, case: Case) -> str | None:
        needs = self._builtin.needs
        if needs is None or self._judged_turns(case, len(case.turns) or 1):
            return None
        return _LACKING[needs].format(self._builtin.rubric_type)

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        actual, expected, scenario = to_invocations(case, transcript)
        judged = self._judged_turns(case, len(actual))
        if not judged:
            raise Skip("The conversation has no turn that the metric can judge.")
        if self.label == "rubric_based_multi_turn_trajectory_quality_v1":
            _fill_function_lists(actual)
        llms: list[RecordingLlm] = []
        # ADK's evaluators keep state between their steps, so attempts cannot share one.
        result: EvaluationResult = await call(
            self._build(llms).evaluate_invocations,
            [actual[n] for n in judged],
            expected and [expected[n] for n in judged],
            scenario,
        )
        if failure := next((each.failure for each in llms if each.failure), None):
            raise failure
        reasons = rationales(result, [n + 1 for n in judged], len(actual))
        asked = [samples for each in llms for samples in each.replies.values()]
        score = self._score(result, reasons, asked)
        kept = [why for each in asked for why in adk_private.dropped_rationales(self.label, each)]
        reasons = list(dict.fromkeys(kept + reasons)) or [f"ADK's evaluator scored {score:g}."]
        if self._reads_requests and any(each.tools is None for each in transcript.model_calls):
            reasons.append(_NO_REQUESTS)
        return self.graded(score, reasons)

    def _build(self, llms: list[RecordingLlm]) -> Evaluator:
        """ADK's evaluator. Each model that it asks for is added to `llms`."""

        def model_for(name: str) -> RecordingLlm:
            llms.append(RecordingLlm(model=name, grader=self._grader(name)))
            return llms[-1]

        return adk_private.build(self._eval_metric.model_copy(deep=True), model_for, self._default)

    @property
    def _reads_requests(self) -> bool:
        return self.label == "hallucinations_v1" or self._builtin.needs == "rubrics"

    def _score(self, result: EvaluationResult, reasons: list[str], asked: list[list[str]]) -> float:
        """ADK leaves out a turn that it could not score, and would pass the case on the others."""
        unscored = any(turn.score is None for turn in result.per_invocation_results)
        if (
            result.overall_score is not None
            and (self._builtin.whole or not unscored)
            and not any(adk_private.unreadable(self.label, samples) for samples in asked)
        ):
            return result.overall_score
        if asked:
            raise NoScore(
                f"ADK could not read the grader's replies. The last: {asked[-1][-1]!r:.200}"
            )
        if self.label == "hallucinations_v1":
            raise Skip("The agent said nothing that could be checked.")
        raise NoScore(f"ADK's evaluator gave no score. {' '.join(reasons)}".rstrip())

    def _judged_turns(self, case: Case, reached: int) -> list[int]:
        turns = [n for n in range(reached) if self._has_need(case, n)]
        if self._builtin.whole:  # ADK takes a whole conversation's rubrics from its last turn
            return list(range(reached)) if reached - 1 in turns else []
        return turns

    def _has_need(self, case: Case, index: int) -> bool:
        turn = case.turns[index] if index < len(case.turns) else None
        match self._builtin.needs:
            case "reference":
                return turn is not None and has_reference(turn)
            case "calls":
                return turn is not None and bool(turn.calls)
            case "turns":
                return turn is not None
            case "scenario":
                return case.scenario is not None
            case "rubrics":
                of_turn = (case.facts.get("turn_rubrics") or [])[index : index + 1]
                groups = [case.facts.get("rubrics") or [], *of_turn]
                kinds = {rubric.get("type") for group in groups for rubric in group}
                return (
                    bool(self.metric.options.get("rubrics")) or self._builtin.rubric_type in kinds
                )
            case None:
                return True


def _fill_function_lists(invocations: list[Invocation]) -> None:
    """In ADK 2.10 the multi-turn metric fails on a built-in tool, whose list is `None`."""
    for details in filter(None, (each.app_details for each in invocations)):
        for agent in details.agent_details.values():
            for tool in agent.tool_declarations:
                tool.function_declarations = tool.function_declarations or []


def _check_vertex(name: str) -> None:
    project, location = os.getenv("GOOGLE_CLOUD_PROJECT"), os.getenv("GOOGLE_CLOUD_LOCATION")
    if not (os.getenv("GOOGLE_API_KEY") or (project and location)):
        raise BadInput(
            f"{name} runs on Vertex AI. "
            "Set GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION, or GOOGLE_API_KEY."
        )
