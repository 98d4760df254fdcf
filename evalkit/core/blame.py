"""The first wrong step of a failed attempt, and who took it, from the transcript and the case.

Wherever two readings fit the evidence, neither is given.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from evalkit._util.values import spell, walk
from evalkit.core.alignment import AlignedCall, CallRule, agents_calls, align
from evalkit.core.case import ExpectedCall
from evalkit.core.changes import Change
from evalkit.core.route import TRANSFER, Route, Team, only
from evalkit.core.transcript import Exchange, ToolCall, Transcript
from evalkit.core.verdict import Attempt, Verdict

Step = Literal["hand_off", "tool", "order", "argument", "tool_error", "answer", "unknown"]

UNTOLD = "the evidence does not tell"

# How the bundled judges word their first reason, which is their worst.
_TURN = re.compile(r"\(turn (\d+)\)$|^Not met: \S+@(\d+)\.")
_NOT_OF_THE_ANSWER = ("Over max_", "Final state: ")


@dataclass(frozen=True)
class Blame:
    step: Step = "unknown"
    agent: str = ""
    """Who took the step. Empty where the evidence does not tell."""
    expected: str = ""
    """The agent or the tool that was due."""
    actual: str = ""
    """The agent that was handed to, or the tool that was called."""

    def as_json(self) -> dict[str, str | None]:
        return {name: value or None for name, value in asdict(self).items()}

    def describe(self) -> str:
        expected, actual = self.expected, self.actual
        match self.step:
            case "hand_off" | "tool":
                noun, to = ("hand-off", "to ") if self.step == "hand_off" else ("call", "")
                if not actual:
                    return f"Missing {noun}" + (f": {to}{expected}" if expected else "")
                return f"Wrong {noun}: {to}{actual}" + (f", not {expected}" if expected else "")
            case "order":
                return f"Call out of order: {actual}"
            case "argument":
                return f"Wrong argument to {actual}"
            case "tool_error":
                return f"Mishandled error of {actual}"
            case "answer":
                return "Wrong answer"
        return UNTOLD.capitalize()


def find_blame(attempt: Attempt, team: Team) -> Blame:
    """For an attempt that failed. The audit plays no part."""
    transcript = attempt.transcript
    if "calls" in transcript.unseen:
        return Blame()
    blame = _Reading(attempt, team).find()
    if blame.step == "unknown" and not transcript.fault and not _hides_work(transcript):
        # With one agent there is no doubt of who, unless the work may have been another's to do.
        route = Route(transcript.turns)
        if len(team.agents | {*route.agents}) == 1:
            return Blame(agent=only(route.agents))
    return blame


@dataclass(frozen=True)
class _Span:
    """A turn, or a whole conversation, with its calls lined up against those expected."""

    first_turn: int
    route: Route
    rows: list[AlignedCall]
    finished: bool
    """If not, a call that is missing might still have come."""


class _Reading:
    def __init__(self, attempt: Attempt, team: Team) -> None:
        self._case, self._transcript, self._team = attempt.case, attempt.transcript, team
        self._verdicts = [each for each in attempt.verdicts.values() if each.score is not None]
        self._failed = [each for each in self._verdicts if each.status == "failed"]

    def find(self) -> Blame:
        for verdict in self._failed:
            if rule := verdict.details.call_rule:
                return self._find_wrong_call(list(self._list_spans(rule)), judged=True) or Blame()
        for verdict in self._verdicts:
            if (expected := verdict.details.expected_changes) is not None:
                failed = verdict.status == "failed"
                return self._blame_state(expected) if failed else self._blame_answer()
        # No judge objects to the calls. If none compared them all, the case may still do.
        passed = [
            rule for v in self._verdicts if (rule := v.details.call_rule) and rule.only is None
        ]
        loose = CallRule(match="ANY_ORDER", nested=True, forbidden=self._case.forbidden or [])
        spans = list(self._list_spans(passed[0] if passed else loose))
        if not passed and (blame := self._find_wrong_call(spans, judged=False)):
            return blame
        if self._transcript.fault:
            return self._blame_fault()
        return self._blame_answer() if self._are_calls_right(spans) else Blame()

    def _list_spans(self, rule: CallRule) -> Iterator[_Span]:
        case, exchanges = self._case, self._transcript.turns

        def span(start: int, end: int, expected: list[ExpectedCall] | None) -> _Span:
            made = [call for each in exchanges[start:end] for call in agents_calls(each)]
            finished = end < len(exchanges) or not self._transcript.fault
            return _Span(start, Route(exchanges[start:end]), align(expected, made, rule), finished)

        if case.calls is not None:
            yield span(0, len(exchanges), case.calls)
        for n in range(len(exchanges)):
            expected = case.turns[n].calls if n < len(case.turns) else None
            if expected is not None or case.calls is None:
                yield span(n, n + 1, expected)

    def _find_wrong_call(self, spans: Sequence[_Span], *, judged: bool) -> Blame | None:
        for span in spans:
            for n, row in enumerate(span.rows):
                if row.fails and (blame := self._blame_row(span, n, judged=judged)):
                    earlier = any(turn < span.first_turn for turn in self._list_wrong_turns())
                    return self._blame_answer() if earlier else blame
        return None

    def _blame_row(self, span: _Span, n: int, *, judged: bool) -> Blame | None:
        """`None` if this row is no fault of the agent's, so that a later one may be."""
        row, team = span.rows[n], self._team
        call = row.actual
        if call is None:
            return self._blame_missing(span, n) if span.finished else None
        if row.kind == "differs" and call.name == TRANSFER:
            return self._blame_missing(span, n)
        if row.kind == "differs":  # other words for the same search may be just as good
            return Blame("argument", call.agent, actual=call.name) if judged else Blame()
        if row.kind == "out of order":
            return Blame("order", call.agent, actual=call.name)
        receiver = team.find_receiver(call)
        later = next((m for m in range(n, len(span.rows)) if span.rows[m].expected), None)
        if later is not None and not row.forbidden:
            due = span.rows[later]
            assert due.expected
            if due.kind == "missing" or (due.kind == "differs" and due.expected.name == TRANSFER):
                return self._blame_missing(span, later)
            if receiver:
                goal = team.find_receiver(due.expected)
                if call.agent not in span.route.list_able(goal or due.expected.name):
                    return None  # the way to that call, which the case does not spell out
                return Blame("hand_off", call.agent, goal, receiver)
        return Blame("hand_off" if receiver else "tool", call.agent, actual=receiver or call.name)

    def _blame_missing(self, span: _Span, n: int) -> Blame:
        """For a row whose expected call was not made, by what was done since the last right one."""
        rows, route, team = span.rows, span.route, self._team
        due = rows[n].expected
        assert due
        start = next((m + 1 for m in reversed(range(n)) if rows[m].kind == "matched"), 0)
        before, since = _list_made(rows[:start]), _list_made(rows[start : n + 1])
        if (last := [*before, *since][-1:]) and _met_error(last[0], expected=not since):
            return Blame("tool_error", last[0].agent, actual=last[0].name)
        if due.name != TRANSFER and _hides_work(self._transcript):
            return Blame()
        if due.name != TRANSFER and any(c.nested and c.name == due.name for c in self._calls):
            return Blame()  # an inner agent made it, where the judge does not look
        gone = {call.agent for call in before if call.name == TRANSFER}
        able = route.list_able(due.name) if route.choices or len(team.agents) != 1 else route.agents
        if able and due.name != TRANSFER and not team.find_receiver(due):
            return self._blame_unused(due.name, [each for each in able if each not in gone], since)
        needed = team.find_needed(due)
        if needed in route.agents or not (needed or due.name == TRANSFER):
            return Blame()
        choosers = route.list_able(needed or TRANSFER) if route.choices else route.agents
        choosers = [each for each in choosers if each not in gone]
        # In a conversation, the first hand-off may have been right for an earlier wish.
        if not choosers or (route.turns > 1 and len(choosers) > 1):
            return Blame("hand_off", expected=needed)
        chosen = (team.find_receiver(call) for call in since if call.agent == choosers[0])
        return Blame("hand_off", choosers[0], needed, next(filter(None, chosen), ""))

    def _blame_unused(self, tool: str, able: Sequence[str], since: Sequence[ToolCall]) -> Blame:
        """Agents that had the tool were at work."""
        left = {c.agent: self._team.find_receiver(c) for c in since if c.name == TRANSFER}
        stayed = [each for each in able if each not in left]
        if able and not stayed:
            return Blame("hand_off", able[-1], actual=left[able[-1]])
        agent = only(stayed)
        others = (c.name for c in since if c.agent == agent and c.name not in (TRANSFER, tool))
        return Blame("tool", agent, tool, only(others))

    def _blame_state(self, expected: list[Change]) -> Blame:
        """Any route is right, so a call is blamed only where the changes point to it."""
        actual, calls = self._transcript.changes or [], self._case.expected_calls
        if calls is None or actual == expected:
            return Blame()
        wanted = [call for call in calls if call.name != TRANSFER]
        rows = align(wanted, self._calls, CallRule(match="ANY_ORDER", nested=True))
        if blamed := [c for row in rows if (c := row.actual) and _shows_in(row, expected, actual)]:
            return Blame("argument", blamed[0].agent, actual=blamed[0].name)
        missing = [n for n, row in enumerate(rows) if row.kind == "missing"]
        if any(row.kind == "differs" for row in rows):
            return Blame()
        if missing and not actual:
            span = _Span(0, Route(self._transcript.turns), rows, finished=True)
            found = {self._blame_missing(span, n) for n in missing}
            if len(found) == 1:  # the calls made instead changed nothing, and so did no harm
                blame = found.pop()
                return Blame("tool", blame.agent, blame.expected) if blame.step == "tool" else blame
        spare = _list_made([row for row in rows if row.kind == "surplus"])
        suspects = {(call.agent, call.name) for call in spare if not self._team.find_receiver(call)}
        if not missing and len(suspects) == 1 and all(each in actual for each in expected):
            [(agent, name)] = suspects
            return Blame("tool", agent, actual=name)
        return Blame()

    def _blame_fault(self) -> Blame:
        transcript, route = self._transcript, Route(self._transcript.turns)
        for call in self._calls:
            if call.agent in route.choices and call.name not in route.choices[call.agent]:
                return Blame("tool", call.agent, actual=call.name)
        site = transcript.crash.site if transcript.crash else ""
        for call in reversed(self._calls):
            if site == f"tool {call.name}" and not self._team.find_receiver(call):
                return Blame("tool_error", call.agent, actual=call.name)
        return Blame()

    def _are_calls_right(self, spans: Sequence[_Span]) -> bool:
        """Whether the case vouches for every call, and for the lack of any other."""
        if self._case.expected_calls is None:
            return not self._calls and Route(self._transcript.turns).could_only_speak
        rows = [row for span in spans for row in span.rows]
        spare = _list_made([row for row in rows if row.kind != "matched"])
        has_way = any(row.kind == "matched" for row in rows)
        return all(call.transient or (call.name == TRANSFER and has_way) for call in spare)

    def _blame_answer(self) -> Blame:
        """The calls were right."""
        if all(_first_reason(each).startswith(_NOT_OF_THE_ANSWER) for each in self._failed):
            return Blame()
        turns: Sequence[Exchange] = self._transcript.turns
        if (first := min(self._list_wrong_turns(), default=len(turns))) < len(turns):
            turns = [turns[first]]
        calls = agents_calls(turns[0]) if len(turns) == 1 else []
        if calls and _met_error(calls[-1], expected=True):
            return Blame("tool_error", calls[-1].agent, actual=calls[-1].name)
        # A wrong answer may only repeat what another agent said.
        speaker = "" if _hides_work(self._transcript) else only(Route(turns).speakers)
        return Blame("answer", speaker)

    def _list_wrong_turns(self) -> list[int]:
        """Those whose answer a judge has objected to by number."""
        reasons = (_first_reason(each) for each in self._failed if not each.details.call_rule)
        return [int(at[1] or at[2]) - 1 for why in reasons if (at := _TURN.search(why))]

    @property
    def _calls(self) -> list[ToolCall]:
        return [call for each in self._transcript.turns for call in agents_calls(each)]


def _first_reason(verdict: Verdict) -> str:
    return verdict.reasons[0] if verdict.reasons else ""


def _list_made(rows: Sequence[AlignedCall]) -> list[ToolCall]:
    return [row.actual for row in rows if row.actual]


def _hides_work(transcript: Transcript) -> bool:
    return "inner_calls" in transcript.unseen


def _met_error(call: ToolCall, *, expected: bool) -> bool:
    """The error of a call that the case does not expect may be the agent's own doing."""
    result = call.result if isinstance(call.result, dict) else {}
    return call.transient or (
        expected and bool(result.get("error") or result.get("status") == "error")
    )


def _shows_in(row: AlignedCall, expected: list[Change], actual: list[Change]) -> bool:
    """Whether an argument's wrong value is in the changes, where its right value should be."""
    if row.kind != "differs" or not (row.expected and row.actual):
        return False
    due, made = (
        _list_values(a) - _list_values(b) for a, b in ((expected, actual), (actual, expected))
    )
    pairs = ((value, row.actual.args.get(key)) for key, value in row.expected.args.items())
    return any(spell(right) in due and spell(wrong) in made for right, wrong in pairs)


def _list_values(changes: list[Change]) -> set[str]:
    return {
        spell(v) for each in changes for v in walk([each.get("value"), *each["path"].split("/")])
    }
