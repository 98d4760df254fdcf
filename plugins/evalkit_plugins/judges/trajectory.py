"""The judge of what an agent did, more than what it said."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import BeforeValidator, Field

from evalkit import Case, Details, ExpectedCall, Grade, Judge, Models, ToolCall, Transcript, World
from evalkit.grading import (
    AlignedCall,
    ArgRule,
    Aspect,
    CallRule,
    Match,
    agents_calls,
    align,
    known_cases,
    passes,
)
from evalkit.plugin import Names, suggest
from evalkit_plugins.judges.turns import located, mean, paired

NO_CALLS = "The case does not say which tool calls it expects."

_Span = tuple[list[ExpectedCall] | None, list[ToolCall]]
"""The calls that were expected of a part of the conversation, and those that were made in it."""


class Trajectory(Judge):
    """The tool calls made, against those expected and those forbidden."""

    name = "trajectory"
    guarded = ("forbidden_calls",)
    checks = ("calls", "forbidden")
    default_match: Match = "IN_ORDER"

    class Options(Judge.Options):
        match: Match | None = None
        # Null in the config file, which leaves judge=auto free to choose another default.
        args: Annotated[ArgRule, BeforeValidator(lambda given: given or "subset")] = "subset"
        tool_args: dict[str, ArgRule] = Field(default_factory=dict)
        forbidden: Names = Field(default_factory=list)
        nested: bool = False
        only: Annotated[Names, Field(min_length=1)] | None = None
        partial: bool = False

    def __init__(self, options: Options, world: World, models: Models) -> None:
        super().__init__(options, world, models)
        self.forbidden_tools = options.forbidden
        if options.only and (cases := known_cases(world)) is not None:
            self.notes = list(_doubt_names(options.only, cases))

    @classmethod
    def misfit(cls, options: Options, world: World) -> str | None:
        if world.forbidden or options.forbidden:
            return None
        cases = known_cases(world) or world.default_cases()
        if any(case.forbidden or case.expected_calls is not None for case in cases):
            return None
        return "none of its cases expects or forbids a tool call"

    def skips(self, case: Case) -> str | None:
        return None if case.expected_calls is not None or self._forbidden(case) else NO_CALLS

    def needs(self, case: Case) -> set[Aspect]:
        return super().needs(case) | ({"inner_calls"} if self.options.nested else set())

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        rule, scores, reasons, forbidden = self.rule_for(case), list[float](), [], list[str]()
        wrong: list[str] = []
        for spans in _list_spans(case, transcript):
            alignments = [align(expected, made, rule) for expected, made in spans]
            scores += [
                _share_matched(rows) if self.options.partial else passes(rows)
                for (expected, _), rows in zip(spans, alignments, strict=True)
                if expected is not None
            ]
            harmful = [[row for row in rows if row.forbidden] for rows in alignments]
            forbidden = max(forbidden, explain(harmful) if any(harmful) else [], key=len)
            reasons += explain(alignments)
            if transcript.error and rule.match == "EXACT":  # no later call could have mended these
                wrong += [str(row) for rows in alignments for row in rows if _took_effect(row)]
        return Grade(
            score=0 if forbidden else mean(scores or [1]),
            reasons=reasons,
            counts={"forbidden_calls": len(forbidden)},
            details=Details(call_rule=rule, harms=tuple(forbidden or wrong)),
        )

    def rule_for(self, case: Case) -> CallRule:
        return CallRule(
            match=self.options.match or case.match or self.default_match,
            forbidden=sorted(self._forbidden(case)),
            **self.options.model_dump(include={"args", "tool_args", "nested", "only"}),
        )

    def _forbidden(self, case: Case) -> set[str]:
        return self.world.forbidden_in(case).union(self.forbidden_tools)


def _took_effect(row: AlignedCall) -> bool:
    """Whether it is a wrong call that got an answer. One that lacks a stub is still an error."""
    return bool(row.fails and row.actual and row.actual.result is not None)


def expects_calls_by_turn(case: Case) -> bool:
    return any(turn.calls is not None for turn in case.turns)


def _list_spans(case: Case, transcript: Transcript) -> Iterator[list[_Span]]:
    """The whole conversation, its single turns, or both where the case expects calls of both."""
    turns = [(turn.calls, agents_calls(exchange)) for turn, exchange in paired(case, transcript)]
    if case.calls is None:
        yield turns
        return
    yield [(case.calls, [call for _, made in turns for call in made])]
    if expects_calls_by_turn(case):
        yield [(expected, [] if expected is None else made) for expected, made in turns]


def _doubt_names(only: Sequence[str], cases: Sequence[Case]) -> Iterator[str]:
    """A misspelt name in `only` would leave that tool's calls unchecked."""
    expected = {call.name for case in cases for call in case.expected_calls or ()}
    for name in only:
        if name not in expected:
            hint = suggest(name, sorted(expected))
            yield f"judge.trajectory.only names {name!r}, which no case expects. {hint}".rstrip()


def _share_matched(rows: Sequence[AlignedCall]) -> float:
    """Of the calls that count: those expected, and the others that fail the turn."""
    counted = [not row.fails for row in rows if row.expected or row.fails]
    return mean(counted or [1])


def explain(alignments: Sequence[Sequence[AlignedCall]]) -> list[str]:
    """A reason for each row of each turn: forbidden calls, other failures, then the rest."""
    rows = [(index, row) for index, turn in enumerate(alignments) for row in turn]
    ignored = any(row.kind == "ignored" for _, row in rows)
    rows = [(index, row) for index, row in rows if row.kind != "ignored"]
    rows.sort(key=lambda each: (not each[1].forbidden, not each[1].fails))
    reasons = [located(str(row), index, alignments) for index, row in rows]
    what = "call to a compared tool" if ignored else "tool call"
    return reasons or [f"No {what} was expected, and none was made."]
