"""Our judges as ADK custom metrics. Exported folders name `serve` and `judge`, so both must stay.

ADK hands a metric nothing but invocations. The case's facts are therefore looked up in the
folder's evalsets, and the final state comes from a plugin that watched the agent.
"""

import asyncio
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from google.adk.apps import App
from google.adk.evaluation.conversation_scenarios import ConversationScenario
from google.adk.evaluation.eval_case import Invocation
from google.adk.evaluation.eval_metrics import EvalMetric, EvalStatus
from google.adk.evaluation.eval_rubrics import RubricScore
from google.adk.evaluation.evaluator import EvaluationResult, PerInvocationResult

from evalkit._util import quiet
from evalkit._util.errors import BadInput, describe
from evalkit.adk import invocations
from evalkit.adk.models.calls import spoken
from evalkit.config.settings import read
from evalkit.core.case import Case
from evalkit.core.verdict import Status, Verdict
from evalkit.evalsets import read_cases
from evalkit.export.recipe import Recipe
from evalkit.export.state_capture import StateCapture
from evalkit.job.prepare import build_judging_context
from evalkit.runner.judging import JudgeSet

# An error is FAILED, because ADK passes a case whose other metrics pass if one is NOT_EVALUATED.
STATUS: dict[Status, EvalStatus] = {
    "passed": EvalStatus.PASSED,
    "failed": EvalStatus.FAILED,
    "error": EvalStatus.FAILED,
    "skipped": EvalStatus.NOT_EVALUATED,
}


_captures: list[StateCapture] = []


def serve(folder: Path) -> App:
    """The app of an exported folder."""
    quiet.stay_offline()
    _captures.append(StateCapture(folder))
    return Recipe.read(folder).app(folder, _captures[-1])


async def judge(
    eval_metric: EvalMetric,
    actual_invocations: list[Invocation],
    expected_invocations: list[Invocation] | None,
    conversation_scenario: ConversationScenario | None = None,
) -> EvaluationResult:
    """The verdict of the exported judge that has the metric's name."""
    try:
        verdict = await _verdict(
            eval_metric, actual_invocations, expected_invocations or [], conversation_scenario
        )
    except (Exception, SystemExit) as error:
        verdict = Verdict(status="error", reasons=[describe(error)])
    status, reasons = STATUS[verdict.status], as_rubrics(eval_metric.metric_name, verdict)
    # A judge grades the whole conversation, and ADK insists on a result for each turn.
    turns = [
        PerInvocationResult(actual_invocation=each, score=verdict.score, eval_status=status)
        for each in actual_invocations
    ]
    return EvaluationResult(
        overall_score=verdict.score,
        overall_eval_status=status,
        overall_rubric_scores=reasons,
        per_invocation_results=turns,
    )


def as_rubrics(label: str, verdict: Verdict) -> list[RubricScore]:
    """A verdict's reasons, in the one place where ADK keeps and shows any."""
    lead = ["Error, not a failure of the agent:"] if verdict.status == "error" else []
    rationale = "\n".join([*lead, *verdict.reasons])
    return [RubricScore(rubric_id=label, rationale=rationale, score=verdict.score)]


def turn_id(case_id: str, number: int) -> str:
    return f"{case_id}#{number}"


async def _verdict(
    metric: EvalMetric,
    actual: Sequence[Invocation],
    expected: Sequence[Invocation],
    scenario: ConversationScenario | None,
) -> Verdict:
    if not _captures:
        raise BadInput("This metric works only with the agent that task=export wrote beside it.")
    last = actual[-1].invocation_id
    capture = next((each for each in _captures if last in each.states), _captures[-1])
    judge_set, cases = _load_judges(capture.folder, asyncio.get_running_loop())
    name = metric.metric_name
    if not (judges := [each for each in judge_set.judges if each.label == name]):
        raise BadInput(f"No judge named {name} was exported. Export again with it.")
    transcript = invocations.transcript_of(actual)
    transcript.state = capture.states.get(last, {})
    faults = (capture.faults.get(each.invocation_id) for each in actual)
    transcript.fault = next(filter(None, faults), None)
    attempt = await JudgeSet(judges).judge(_find(cases, expected, scenario), transcript)
    verdict = attempt.verdicts.get(name, Verdict(status="skipped"))
    # ADK applies no threshold to a custom metric, and the user may have edited the config's.
    if metric.criterion and verdict.score is not None and not transcript.fault:
        passed = verdict.score >= metric.criterion.threshold - 1e-9
        verdict.status = "passed" if passed else "failed"
    return verdict


@lru_cache(maxsize=4)
def _load_judges(folder: Path, loop: asyncio.AbstractEventLoop) -> tuple[JudgeSet, list[Case]]:
    """Once for each event loop, since a grader's client cannot outlive its own."""
    judge_set = build_judging_context(read(Recipe.read(folder).config, [])).judge_set
    files = sorted(folder.glob("*.evalset.json"))
    return judge_set, [case for path in files for case in read_cases(path)]


def _find(
    cases: Sequence[Case], expected: Sequence[Invocation], scenario: ConversationScenario | None
) -> Case:
    said = [spoken(each.user_content) for each in expected]
    alike = [
        case
        for case in cases
        if [turn.user for turn in case.turns] == said and invocations.scenario_of(case) == scenario
    ]
    if len(alike) > 1 and expected:  # the same words, from another customer or another state
        alike = [case for case in alike if turn_id(case.id, 1) == expected[0].invocation_id]
    if not alike or any(case != alike[0] for case in alike):
        raise BadInput("Cannot tell which case of the exported folder's evalsets this is.")
    return alike[0]
