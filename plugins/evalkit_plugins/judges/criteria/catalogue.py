"""ADK's built-in metrics: what each takes, and what it needs of a case."""

from dataclasses import dataclass
from typing import Literal

TRAJECTORY = "tool_trajectory_avg_score"
RESPONSE_MATCH = "response_match_score"
FINAL_STATE_NAME = "final_session_state"

OF_THE_ANSWER = (
    RESPONSE_MATCH,
    "final_response_match_v2",
    "per_turn_user_simulator_quality_v1",
    "response_evaluation_score",
    "safety_v1",
)
"""These read only what was said. The others also read the tool calls."""

INFORMATIONAL = (
    "tool_call_count_v1",
    "inference_call_count_v1",
    "token_usage_v1",
    "invocation_duration_v1",
)
"""These report a value and take no threshold."""


@dataclass(frozen=True)
class Builtin:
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
    TRAJECTORY: Builtin(options=("match_type", "ignore_args")),
    RESPONSE_MATCH: Builtin(),
    "tool_parameter_match": Builtin(options=("match_type", "args_matcher"), needs="calls"),
    "final_response_match_v2": Builtin(options=_MODEL, needs="reference"),
    "hallucinations_v1": Builtin(
        options=(*_MODEL, "evaluate_intermediate_nl_responses"), whole=True
    ),
    "per_turn_user_simulator_quality_v1": Builtin(
        options=(*_MODEL, "stop_signal"), needs="scenario"
    ),
    "rubric_based_final_response_quality_v1": Builtin(
        options=_RUBRICS, needs="rubrics", rubric_type="FINAL_RESPONSE_QUALITY"
    ),
    "rubric_based_tool_use_quality_v1": Builtin(
        options=_RUBRICS, needs="rubrics", rubric_type="TOOL_USE_QUALITY"
    ),
    "rubric_based_multi_turn_trajectory_quality_v1": Builtin(
        options=_RUBRICS, needs="rubrics", rubric_type="TRAJECTORY_QUALITY", whole=True
    ),
    "response_evaluation_score": Builtin(needs="turns", vertex=True, interval=(1, 5)),
    "safety_v1": Builtin(vertex=True),
    "multi_turn_task_success_v1": Builtin(vertex=True, whole=True),
    "multi_turn_trajectory_quality_v1": Builtin(vertex=True, whole=True),
    "multi_turn_tool_use_quality_v1": Builtin(vertex=True, whole=True),
}
