"""A conversation turn by turn, its tool calls lined up as the run's judge lined them up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from statistics import fmean
from typing import Any, get_args

from evalkit.core.alignment import AlignedCall, CallRule, Kind, agents_calls, align, passes
from evalkit.core.case import Match, Turn
from evalkit.core.transcript import Exchange, ToolCall
from evalkit.core.verdict import Attempt, Verdict

_RULE_KEYS = {"match", "args", "tool_args", "forbidden", "nested"}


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


def steps_of(attempt: Attempt, config: dict[str, Any], forbidden: tuple[str, ...]) -> list[Step]:
    """By the judge's rule, else by the config's. `forbidden` are the world's forbidden tools."""
    for verdict in attempt.every_verdict.values():
        if verdict.details.call_rule:
            return list(_steps(attempt, verdict.details.call_rule))
    sections = (each for key in ("judge", "audit") for each in (config.get(key) or {}).values())
    stated: dict[str, Any] = next((each for each in sections if each.keys() >= _RULE_KEYS), {})
    case = attempt.case
    own = forbidden if case.forbidden is None else case.forbidden
    match = stated.get("match") or case.match or "IN_ORDER"
    rule = CallRule(**stated | {"match": match, "forbidden": [*own, *stated.get("forbidden", ())]})
    return list(_steps(attempt, _recover_rule(attempt, rule, [] if stated else _ADK_RULES)))


def _steps(attempt: Attempt, rule: CallRule) -> Iterator[Step]:
    for turn, exchange in zip_longest(attempt.case.turns, attempt.transcript.turns):
        turn = turn or Turn(user=exchange.user)
        made = agents_calls(exchange) if exchange else []
        if attempt.transcript.error:
            # After a provider's fault, a call that was never made is not the agent's omission.
            rows = [AlignedCall("surplus", None, call, fails=False) for call in made]
            yield Step(turn.model_copy(update={"calls": None}), exchange, rows)
        else:
            yield Step(turn, exchange, align(turn.calls, made, rule))


# The rest is for older runs only, whose verdicts have no `details`.

_ROW_OPENINGS = tuple(f"{kind.capitalize()}: " for kind in get_args(Kind))
_TURN_NUMBER = re.compile(r" \(turn \d+\)$")
_CALLED_FORBIDDEN = re.compile(r"Forbidden: ([^(]+)\(|Differs: ([^(]+)\(.* a forbidden call")
_ADK_RULES = [
    CallRule(match=match, args=args, python_equality=True)
    for args in ("exact", "ignore")
    for match in get_args(Match)
]


def _recover_rule(attempt: Attempt, likely: CallRule, others: list[CallRule]) -> CallRule:
    """The rule that gives the very reasons and score that the judge gave."""
    for verdict in attempt.every_verdict.values():
        if verdict.reasons and verdict.reasons[0].startswith(_ROW_OPENINGS):
            # The world may be gone, but the judge's word on what was forbidden stands.
            named = [m[1] or m[2] for m in map(_CALLED_FORBIDDEN.match, verdict.reasons) if m]
            rules = [
                each.model_copy(update={"forbidden": each.forbidden + named})
                for each in (likely, *others)
            ]
            return next((each for each in rules if _agree(attempt, each, verdict)), rules[0])
    return likely


def _agree(attempt: Attempt, rule: CallRule, verdict: Verdict) -> bool:
    steps = list(_steps(attempt, rule))
    rows = [row for step in steps for row in step.rows]
    turns = [passes(step.rows) for step in steps if step.turn.calls is not None]
    score = 0 if any(row.forbidden for row in rows) else fmean(turns or [1])
    if verdict.score is None or abs(score - verdict.score) > 1e-9:
        return False
    return sorted(map(str, rows)) == sorted(_TURN_NUMBER.sub("", why) for why in verdict.reasons)
