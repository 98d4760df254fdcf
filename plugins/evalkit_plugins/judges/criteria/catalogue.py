"""ADK's built-in metrics: what each takes, and what it needs of a case."""

from dataclasses import dataclass
from typing import Literal

TRAJECTORY = "tool_trajectory_avg_score"
RESPONSE_MATCH = "response_match_score"

INFORMATIONAL = (
    "tool_call_count_v1",
    "inference_call_count_v1",
    "token_usage_v1",
    "invocation_duration_v1",
)
"""These report a value and take no threshold."""


@dataclass(frozen=True)
class Builtin:
    evaluator: str
    """ADK's class, under `google.adk.evaluation`. Its registry takes seconds more to import."""
    options: tuple[str, ...] = ()
    needs: Literal["reference", "calls", "turns", "scenario", "rubrics"] | None = None
    rubric_type: str | None = None
    """The `type` of those rubrics of a case that it applies."""
    vertex: bool = False
    whole: bool = False
    """It judges the conversation as one, so a turn without a score is no fault."""
    interval: tuple[float, float] = (0, 1)


_MODEL = ("judge_model_options",)
_RUBRICS = (*_MODEL, "rubrics")

BUILTINS = {
    TRAJECTORY: Builtin("trajectory_evaluator.TrajectoryEvaluator", ("match_type", "ignore_args")),
    RESPONSE_MATCH: Builtin("final_response_match_v1.RougeEvaluator"),
    "tool_parameter_match": Builtin(
        "_tool_parameter_match_evaluator._ToolParameterMatchEvaluator",
        ("match_type", "args_matcher"),
        needs="calls",
    ),
    "final_response_match_v2": Builtin(
        "final_response_match_v2.FinalResponseMatchV2Evaluator", _MODEL, needs="reference"
    ),
    "hallucinations_v1": Builtin(
        "hallucinations_v1.HallucinationsV1Evaluator",
        (*_MODEL, "evaluate_intermediate_nl_responses"),
        whole=True,
    ),
    "per_turn_user_simulator_quality_v1": Builtin(
        "simulation.per_turn_user_simulator_quality_v1.PerTurnUserSimulatorQualityV1",
        (*_MODEL, "stop_signal"),
        needs="scenario",
    ),
    "rubric_based_final_response_quality_v1": Builtin(
        "rubric_based_final_response_quality_v1.RubricBasedFinalResponseQualityV1Evaluator",
        _RUBRICS,
        needs="rubrics",
        rubric_type="FINAL_RESPONSE_QUALITY",
    ),
    "rubric_based_tool_use_quality_v1": Builtin(
        "rubric_based_tool_use_quality_v1.RubricBasedToolUseV1Evaluator",
        _RUBRICS,
        needs="rubrics",
        rubric_type="TOOL_USE_QUALITY",
    ),
    "rubric_based_multi_turn_trajectory_quality_v1": Builtin(
        "rubric_based_multi_turn_trajectory_evaluator.RubricBasedMultiTurnTrajectoryEvaluator",
        _RUBRICS,
        needs="rubrics",
        rubric_type="TRAJECTORY_QUALITY",
        whole=True,
    ),
    "response_evaluation_score": Builtin(
        "response_evaluator.ResponseEvaluator", needs="turns", vertex=True, interval=(1, 5)
    ),
    "safety_v1": Builtin("safety_evaluator.SafetyEvaluatorV1", vertex=True),
    "multi_turn_task_success_v1": Builtin(
        "multi_turn_task_success_evaluator.MultiTurnTaskSuccessV1Evaluator", vertex=True, whole=True
    ),
    "multi_turn_trajectory_quality_v1": Builtin(
        "multi_turn_trajectory_quality_evaluator.MultiTurnTrajectoryQualityV1Evaluator",
        vertex=True,
        whole=True,
    ),
    "multi_turn_tool_use_quality_v1": Builtin(
        "multi_turn_tool_use_quality_evaluator.MultiTurnToolUseQualityV1Evaluator",
        vertex=True,
        whole=True,
    ),
}
