"""The metrics that need nothing of ADK, whose evaluators take seconds to import."""

from evalkit import Case, Details, Grade, Skip, Transcript
from evalkit.grading import CallRule, agents_calls, align, passes
from evalkit_plugins.judges.comparator import compare, lacks_reference
from evalkit_plugins.judges.criteria.base import MetricJudge
from evalkit_plugins.judges.state import compare_state, lacks_state
from evalkit_plugins.judges.trajectory import NO_CALLS, expects_calls_by_turn, explain
from evalkit_plugins.judges.turns import mean, paired


class ToolTrajectory(MetricJudge):
    """`tool_trajectory_avg_score`: all arguments count, and are compared as Python does."""

    def lacks(self, case: Case) -> str | None:
        return None if expects_calls_by_turn(case) else NO_CALLS

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        rule = CallRule(
            match=self.metric.options.get("match_type", "EXACT"),
            args="ignore" if self.metric.options.get("ignore_args") else "exact",
            python_equality=True,
        )
        alignments, scores = [], []
        for turn, exchange in paired(case, transcript):
            rows = align(turn.calls, agents_calls(exchange), rule)
            alignments.append(rows)
            if turn.calls is not None:
                scores.append(passes(rows))
        if not scores:
            raise Skip(NO_CALLS)
        return Grade(
            score=mean(scores), reasons=explain(alignments), details=Details(call_rule=rule)
        )


class ResponseMatch(MetricJudge):
    """`response_match_score`."""

    def lacks(self, case: Case) -> str | None:
        return lacks_reference(case)

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        return compare(case, transcript)


class FinalState(MetricJudge):
    """`final_session_state`: the share of the stated keys that end with the stated value."""

    def lacks(self, case: Case) -> str | None:
        return lacks_state(case)

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        return compare_state(case, transcript)
