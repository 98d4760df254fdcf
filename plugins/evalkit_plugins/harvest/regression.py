"""Passing conversations as a regression set: what happened becomes what is expected."""

import heapq
from typing import Any

from evalkit._util.digest import digest
from evalkit.core.alignment import agents_calls
from evalkit.core.case import Case, ExpectedCall, Turn
from evalkit.core.stubs import RecordedCall
from evalkit.core.transcript import Exchange
from evalkit.core.verdict import Attempt

Found = tuple[Attempt, dict[str, Any]]
"""An attempt, with where its rows are."""


class Sample:
    """Those whose ids hash lowest, one for each question. The same rows give the same sample."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._by_question: dict[str, Found] = {}

    def offer(self, attempt: Attempt, provenance: dict[str, Any]) -> None:
        found, question = (attempt, provenance), attempt.case.question
        self._by_question[question] = min(found, self._by_question.get(question, found), key=_rank)
        if len(self._by_question) > 2 * self._size:
            self._by_question = {each[0].case.question: each for each in self.chosen()}

    def chosen(self) -> list[Found]:
        return heapq.nsmallest(self._size, self._by_question.values(), key=_rank)


def _rank(found: Found) -> str:
    return digest(found[0].case.id)


def to_regression_case(attempt: Attempt) -> Case:
    case = attempt.case
    turns = [_expect(*each) for each in zip(case.turns, attempt.transcript.turns, strict=True)]
    # Now that calls are expected, the world's forbidden tools apply again.
    return case.model_copy(update={"turns": turns, "forbidden": case.forbidden or None})


def _expect(turn: Turn, exchange: Exchange) -> Turn:
    calls, recorded = [], []
    for call in agents_calls(exchange):
        # No call will have the placeholder that the log holds for a credential.
        args = {name: value for name, value in call.args.items() if "[REDACTED" not in str(value)}
        recorded.append(RecordedCall(name=call.name, args=args, response=call.result))
        if not call.nested:
            calls.append(ExpectedCall(name=call.name, args=args))
    expected = {"reference": exchange.response or None, "calls": calls, "recorded": recorded}
    return turn.model_copy(update=expected)
