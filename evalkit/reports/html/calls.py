"""A conversation turn by turn, its tool calls lined up as the run's judge lined them up."""

import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from itertools import zip_longest
from statistics import fmean
from typing import Any, get_args

from evalkit.core.alignment import (
    AlignedCall,
    ArgRule,
    Equal,
    Kind,
    agents_calls,
    align,
    passes,
    same,
)
from evalkit.core.case import Case, Match, Turn
from evalkit.core.transcript import Exchange, ToolCall
from evalkit.core.verdict import Attempt, Verdict

_ROW_OPENINGS = tuple(f"{kind.capitalize()}: " for kind in get_args(Kind))
_TURN_NUMBER = re.compile(r" \(turn \d+\)$")
_CALLED_FORBIDDEN = re.compile(r"Forbidden: ([^(]+)\(|Differs: ([^(]+)\(.* a forbidden call")


@dataclass(frozen=True)
class Step:
    turn: Turn
    exchange: Exchange | None
    """`None` for a turn that the attempt never reached."""
    rows: list[AlignedCall]

    @property
    def nested(self) -> list[ToolCall]:
        """Calls made inside an `AgentTool` that have no row."""
        calls = self.exchange.tool_calls if self.exchange else []
        return [c for c in calls if c.nested and all(c is not row.actual for row in self.rows)]


@dataclass(frozen=True)
class Rule:
    """The arguments of `align` that a judge may choose."""

    match: Match | None = None
    args: ArgRule = "subset"
    tool_args: dict[str, ArgRule] = field(default_factory=dict)
    forbidden: list[str] | None = field(default_factory=list)
    """Besides the case's or the world's. `None` forbids nothing at all."""
    nested: bool = False
    equal: Equal = same


_ADK_RULES = [
    Rule(match, args, forbidden=None, equal=operator.eq)
    for args in ("exact", "ignore")
    for match in get_args(Match)
]


class Aligner:
    """Takes the rule from the config where that states one.

    A judge may also read its rule from a file, which can have changed since. Then the rule is the
    one that gives the very reasons and score that the judge gave.
    """

    def __init__(self, config: dict[str, Any], forbidden: tuple[str, ...]) -> None:
        self._forbidden = forbidden
        keys = {each.name for each in fields(Rule)} - {"equal"}
        sections = [each for key in ("judge", "audit") for each in (config.get(key) or {}).values()]
        stated = [Rule(**{k: each[k] for k in keys}) for each in sections if keys <= each.keys()]
        self._rules = stated[:1] or [Rule(), *_ADK_RULES]

    def steps(self, attempt: Attempt) -> list[Step]:
        verdict = next(filter(_lists_calls, attempt.every_verdict.values()), None)
        # The world may be gone, but the judge's word on what was forbidden stands.
        named = {
            found[1] or found[2]
            for why in (verdict.reasons if verdict else ())
            if (found := _CALLED_FORBIDDEN.match(why))
        }
        if verdict and len(self._rules) > 1:
            for rule in self._rules:
                steps = list(self._steps(attempt, rule, named))
                if _agree(steps, verdict):
                    return steps
        return list(self._steps(attempt, self._rules[0], named))

    def _steps(self, attempt: Attempt, rule: Rule, named: set[str]) -> Iterator[Step]:
        case = attempt.case
        forbidden = named | self._forbidden_in(case, rule)
        for turn, exchange in zip_longest(case.turns, attempt.transcript.turns):
            turn = turn or Turn(user=exchange.user)
            made = agents_calls(exchange) if exchange else []
            if attempt.transcript.error:
                # After a provider's fault, a call that was never made is not the agent's omission.
                rows = [AlignedCall("surplus", None, call, fails=False) for call in made]
                turn = turn.model_copy(update={"calls": None})
            elif turn.calls or made:
                rows = align(
                    turn.calls,
                    made,
                    rule.match or case.match or "IN_ORDER",
                    args=rule.args,
                    tool_args=rule.tool_args,
                    forbidden=forbidden,
                    nested=rule.nested,
                    equal=rule.equal,
                )
            else:
                rows = []
            yield Step(turn, exchange, rows)

    def _forbidden_in(self, case: Case, rule: Rule) -> set[str]:
        if rule.forbidden is None:
            return set()
        return {*rule.forbidden, *(self._forbidden if case.forbidden is None else case.forbidden)}


def _lists_calls(verdict: Verdict) -> bool:
    return bool(verdict.reasons) and verdict.reasons[0].startswith(_ROW_OPENINGS)


def _agree(steps: list[Step], verdict: Verdict) -> bool:
    rows = [row for step in steps for row in step.rows]
    turns = [passes(step.rows) for step in steps if step.turn.calls is not None]
    score = 0 if any(row.forbidden for row in rows) else fmean(turns or [1])
    if verdict.score is None or abs(score - verdict.score) > 1e-9:
        return False
    return sorted(map(str, rows)) == sorted(_TURN_NUMBER.sub("", why) for why in verdict.reasons)
