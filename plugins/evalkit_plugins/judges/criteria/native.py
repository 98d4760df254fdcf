"""The metrics that need nothing of ADK, whose evaluators take seconds to import."""

from evalkit import Case, Details, Grade, Skip, Transcript
from evalkit.grading import CallRule, agents_calls, align, differences, passes
from evalkit_plugins.judges.comparator import compare, lacks_reference
from evalkit_plugins.judges.criteria.base import MetricJudge
from evalkit_plugins.judges.trajectory import NO_CALLS, expects_calls, explain
from evalkit_plugins.judges.turns import mean, paired


class ToolTrajectory(MetricJudge):
    """`tool_trajectory_avg_score`: all arguments count, and are compared as Python does."""

    def lacks(self, case: Case) -> str | None:
        return None if expects_calls(case) else NO_CALLS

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
        return None if case.final_state else "The case states no final_session_state."

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        assert case.final_state
        wrong = differences(case.final_state, transcript.state)
        return Grade(
            score=1 - len(wrong) / len(case.final_state),
            reasons=[f"Final state: {each}" for each in wrong] or ["The final state is as stated."],
        )
