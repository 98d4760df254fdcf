"""A conversation turn by turn, its tool calls lined up as the run's judge lined them up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from evalkit.core.alignment import AlignedCall, CallRule, agents_calls, align, align_conversation
from evalkit.core.case import Turn
from evalkit.core.transcript import Exchange, ToolCall
from evalkit.core.verdict import Attempt
from evalkit.reports.changes import find_expected_changes
from evalkit.store.upgrade import recover_call_rule

_RULE_KEYS = {"match", "args", "tool_args", "forbidden", "nested"}


@dataclass(frozen=True)
class Step:
    turn: Turn
    exchange: Exchange | None
    """`None` for a turn that the attempt never reached."""
    rows: list[AlignedCall]
    expects_calls: bool = False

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
    if find_expected_changes(attempt) is not None:  # by any route, so no call is wrong in itself
        steps = _steps(attempt, CallRule(match="ANY_ORDER", args="exact"))
        return [_excuse(step, passed=attempt.status == "passed") for step in steps]
    sections = (each for key in ("judge", "audit") for each in (config.get(key) or {}).values())
    stated: dict[str, Any] = next((each for each in sections if each.keys() >= _RULE_KEYS), {})
    case = attempt.case
    own = forbidden if case.forbidden is None else case.forbidden
    match = stated.get("match") or case.match or "IN_ORDER"
    rule = CallRule(**stated | {"match": match, "forbidden": [*own, *stated.get("forbidden", ())]})
    return list(_steps(attempt, recover_call_rule(attempt, rule, stated=bool(stated))))


def _excuse(step: Step, *, passed: bool) -> Step:
    """How the calls differ from the expected ones is of use only to explain a failure."""
    rows = [replace(row, fails=False) for row in step.rows]
    if not passed:
        return replace(step, rows=rows)
    made = [replace(row, differences=()) for row in rows if row.actual]
    return replace(step, rows=made, expects_calls=False)


def _steps(attempt: Attempt, rule: CallRule) -> Iterator[Step]:
    case, transcript = attempt.case, attempt.transcript
    whole = [] if case.calls is None else align_conversation(case, transcript, rule)
    for n, (turn, exchange) in enumerate(zip_longest(case.turns, transcript.turns)):
        turn = turn or Turn(user=exchange.user)
        made = agents_calls(exchange) if exchange else []
        if attempt.transcript.error and not attempt.graded:
            # After a provider's fault, a call that was never made is not the agent's omission.
            rows = [AlignedCall("surplus", None, call, fails=False) for call in made]
            yield Step(turn, exchange, rows)
        elif n < len(whole):
            yield Step(turn, exchange, whole[n], expects_calls=True)
        else:
            yield Step(turn, exchange, align(turn.calls, made, rule), turn.calls is not None)
