"""Exact match, as a custom metric for `adk optimize`."""

from google.adk.evaluation.eval_case import Invocation
from google.adk.evaluation.evaluator import EvalStatus, EvaluationResult, PerInvocationResult


def exact_match(
    metric: object, actual: list[Invocation], expected: list[Invocation], scenario: object
) -> EvaluationResult:
    right = _answer(actual[0]) == _answer(expected[0])
    status = EvalStatus.PASSED if right else EvalStatus.FAILED
    turn = PerInvocationResult(
        actual_invocation=actual[0],
        expected_invocation=expected[0],
        score=right,
        eval_status=status,
    )
    return EvaluationResult(
        overall_score=right, overall_eval_status=status, per_invocation_results=[turn]
    )


def _answer(turn: Invocation) -> str:
    parts = turn.final_response.parts if turn.final_response else None
    return "".join(part.text or "" for part in parts or []).strip()
