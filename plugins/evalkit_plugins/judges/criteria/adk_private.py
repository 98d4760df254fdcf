"""Every use of a private name of ADK's evaluators.

Their one public way to take a model is `LLMRegistry`, which would keep ours for the life of the
caller's process. Their results leave out the grader's reasons.
"""

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from google.adk.evaluation.eval_metrics import EvalMetric
from google.adk.evaluation.evaluator import Evaluator
from google.adk.models import BaseLlm

from evalkit.grading import require_adk
from evalkit_plugins.judges.criteria.catalogue import RESPONSE_MATCH, TRAJECTORY

# Under `google.adk.evaluation`. ADK's registry of them takes seconds more to import.
_EVALUATORS = {
    TRAJECTORY: "trajectory_evaluator.TrajectoryEvaluator",
    RESPONSE_MATCH: "final_response_match_v1.RougeEvaluator",
    "tool_parameter_match": "_tool_parameter_match_evaluator._ToolParameterMatchEvaluator",
    "final_response_match_v2": "final_response_match_v2.FinalResponseMatchV2Evaluator",
    "hallucinations_v1": "hallucinations_v1.HallucinationsV1Evaluator",
    "per_turn_user_simulator_quality_v1": (
        "simulation.per_turn_user_simulator_quality_v1.PerTurnUserSimulatorQualityV1"
    ),
    "rubric_based_final_response_quality_v1": (
        "rubric_based_final_response_quality_v1.RubricBasedFinalResponseQualityV1Evaluator"
    ),
    "rubric_based_tool_use_quality_v1": (
        "rubric_based_tool_use_quality_v1.RubricBasedToolUseV1Evaluator"
    ),
    "rubric_based_multi_turn_trajectory_quality_v1": (
        "rubric_based_multi_turn_trajectory_evaluator.RubricBasedMultiTurnTrajectoryEvaluator"
    ),
    "response_evaluation_score": "response_evaluator.ResponseEvaluator",
    "safety_v1": "safety_evaluator.SafetyEvaluatorV1",
    "multi_turn_task_success_v1": (
        "multi_turn_task_success_evaluator.MultiTurnTaskSuccessV1Evaluator"
    ),
    "multi_turn_trajectory_quality_v1": (
        "multi_turn_trajectory_quality_evaluator.MultiTurnTrajectoryQualityV1Evaluator"
    ),
    "multi_turn_tool_use_quality_v1": (
        "multi_turn_tool_use_quality_evaluator.MultiTurnToolUseQualityV1Evaluator"
    ),
}

_REASONING = re.compile(r'"reasoning":\s*"((?:[^"\\]|\\.)*)"')


def evaluator_class(metric_name: str) -> type[Evaluator]:
    if metric_name == "tool_parameter_match":
        require_adk("2.15", f"The metric {metric_name}")
    module, _, name = _EVALUATORS[metric_name].rpartition(".")
    found: type[Evaluator] = getattr(import_module(f"google.adk.evaluation.{module}"), name)
    return found


def build(metric: EvalMetric, model_for: Callable[[str], BaseLlm], default: str) -> Evaluator:
    """ADK's evaluator, which gets each model that it needs from `model_for(name)`.

    `default` serves where the criterion names no model, since ADK's own default is retired.
    """
    options = getattr(metric.criterion, "judge_model_options", None)
    name = options.judge_model if options and "judge_model" in options.model_fields_set else default

    class WithOurModel(evaluator_class(metric.metric_name)):  # type: ignore[misc]
        def _setup_auto_rater(self) -> BaseLlm:
            return model_for(name)

        def _setup_llm(self) -> BaseLlm:
            return model_for(name)

    evaluator = WithOurModel(eval_metric=metric)
    if metric.metric_name == "tool_parameter_match":
        matchers = evaluator._args_matcher
        for matcher in (matchers.default_matcher, *matchers.per_arg_matchers.values()):
            if isinstance(matcher, _semantic_matcher()):
                matcher._llm = model_for(matcher.model or default)
                matcher.timeout_seconds = None  # it would count the wait for a rate limit
    return evaluator


def unreadable(metric_name: str, samples: list[str]) -> bool:
    """Whether ADK could read no reply to one prompt, where its result would not show that."""
    module = _module_of(metric_name)
    if metric_name == "tool_parameter_match":  # scored as a mismatch
        return any(_semantic_matcher()._parse_judgement(reply) is None for reply in samples)
    if metric_name == "per_turn_user_simulator_quality_v1":  # passed over, for the last turn
        return all(module._parse_llm_response(s) is module.Label.NOT_FOUND for s in samples)
    return False


def dropped_rationales(metric_name: str, samples: list[str]) -> Iterator[str]:
    """The grader's reasons for one prompt, where ADK's result keeps only the score."""
    module = _module_of(metric_name)
    if metric_name == "hallucinations_v1":
        for claim in module._parse_validation_results(samples[0]):
            if (label := claim["label"].strip("` ").lower()) in module._NEGATIVE_LABELS:
                yield f"{label.capitalize()}: {claim['sentence']} {claim['rationale']}"
    elif metric_name == "final_response_match_v2":
        valid = [s for s in samples if module._parse_critique(s) is module.Label.VALID]
        invalid = [s for s in samples if module._parse_critique(s) is module.Label.INVALID]
        label, agreed = ("Valid", valid) if len(valid) > len(invalid) else ("Invalid", invalid)
        why = next(filter(None, map(_REASONING.search, agreed)), None)
        yield f"{label} in {len(agreed)} of {len(samples)} samples. {why[1] if why else ''}".strip()
    elif metric_name == "tool_parameter_match":
        judgement = _semantic_matcher()._parse_judgement(samples[0])
        if judgement and judgement.reason and not judgement.matched:
            yield judgement.reason


def _semantic_matcher() -> Any:
    return import_module("google.adk.tools.tool_args_matcher").SemanticArgMatcher


def _module_of(metric_name: str) -> Any:
    return import_module(evaluator_class(metric_name).__module__)
