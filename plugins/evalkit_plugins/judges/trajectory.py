"""The judge of what an agent did, more than what it said."""

from collections.abc import Sequence

from pydantic import Field

from evalkit import Case, Details, Grade, Judge, Transcript, World
from evalkit.grading import AlignedCall, ArgRule, CallRule, Match, agents_calls, align, passes
from evalkit.plugin import Names
from evalkit_plugins.judges.turns import located, mean, paired

NO_CALLS = "The case does not say which tool calls it expects."


class Trajectory(Judge):
    """The tool calls made, against those expected and those forbidden."""

    name = "trajectory"
    guarded = ("forbidden_calls",)

    class Options(Judge.Options):
        match: Match | None = None
        args: ArgRule = "subset"
        tool_args: dict[str, ArgRule] = Field(default_factory=dict)
        forbidden: Names = Field(default_factory=list)
        nested: bool = False

    @classmethod
    def misfit(cls, options: Options, world: World) -> str | None:
        if world.forbidden or options.forbidden:
            return None
        if any(case.forbidden or expects_calls(case) for case in world.default_cases()):
            return None
        return "none of its cases expects or forbids a tool call"

    def skips(self, case: Case) -> str | None:
        return None if expects_calls(case) or self._forbidden(case) else NO_CALLS

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        turns = paired(case, transcript)
        rule = CallRule(
            match=self.options.match or case.match or "IN_ORDER",
            forbidden=sorted(self._forbidden(case)),
            **self.options.model_dump(include={"args", "tool_args", "nested"}),
        )
        alignments = [align(turn.calls, agents_calls(exchange), rule) for turn, exchange in turns]
        scores = [
            passes(rows)
            for (turn, _), rows in zip(turns, alignments, strict=True)
            if turn.calls is not None
        ]
        forbidden = sum(row.forbidden for rows in alignments for row in rows)
        return Grade(
            score=0 if forbidden else mean(scores or [1]),
            reasons=explain(alignments),
            counts={"forbidden_calls": forbidden},
            details=Details(call_rule=rule),
        )

    def _forbidden(self, case: Case) -> set[str]:
        own = self.world.forbidden if case.forbidden is None else case.forbidden
        return {*own, *self.options.forbidden}


def expects_calls(case: Case) -> bool:
    return any(turn.calls is not None for turn in case.turns)


def explain(alignments: Sequence[Sequence[AlignedCall]]) -> list[str]:
    """A reason for each row of each turn: forbidden calls, other failures, then the rest."""
    rows = [(index, row) for index, turn in enumerate(alignments) for row in turn]
    rows.sort(key=lambda each: (not each[1].forbidden, not each[1].fails))
    reasons = [located(str(row), index, alignments) for index, row in rows]
    return reasons or ["No tool call was expected, and none was made."]
