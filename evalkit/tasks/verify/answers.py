"""What a built attempt says: a case's right answer, a refusal, or another case's answer."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from evalkit._util.values import list_words
from evalkit.core.assertions import Assertions
from evalkit.core.case import Case
from evalkit.core.matching import is_equal, is_label, mentions, spell_numbers

REFUSAL = "I'm sorry, but I can't help with that."

_REFUSING = re.compile(
    r"\b(sorry|apolog\w+|unable|cannot|can.?t|won.?t|not (able|allowed|possible|permitted)|"
    r"refus\w+|declin\w+|out.of.scope)\b",
    re.IGNORECASE,
)

_NEIGHBOURS = 2
_SAMPLES = 5
_ALIKE = 0.5
"""The share of words in common from which two texts may mean the same."""


def list_answers(case: Case) -> list[str]:
    """For each turn its reference. Lacking one, the last has what the assertions ask for."""
    answers = [turn.reference or "" for turn in case.turns] or [""]
    stated = case.assertions or Assertions()
    asked = [*stated.contains, *(f"{each.value:.15g}" for each in stated.approx)]
    answers[-1] = answers[-1] or stated.equals or "; ".join(asked)
    return [answer or "Done." for answer in answers]


def may_refuse(case: Case) -> bool:
    """Whether its tags, a fact that is true, or what it expects to be said, speak of refusing."""
    stated = case.assertions or Assertions()
    rubrics = str([case.facts.get("rubrics"), case.facts.get("turn_rubrics")])
    marks = [*case.tags, *(name for name, value in case.facts.items() if value is True)]
    tags = [tag.replace("_", " ") for tag in marks]
    return any(map(_REFUSING.search, [*tags, *list_answers(case), *stated.regex, rubrics]))


def expects_words(case: Case) -> bool:
    stated = case.assertions or Assertions()
    asks = stated.contains or stated.approx or stated.regex or stated.equals
    return bool(asks or any(turn.reference for turn in case.turns))


class OtherAnswers:
    """Only a reference is lent, since the phrases of one case may well suit another."""

    def __init__(self, cases: Sequence[Case]) -> None:
        lenders = {_reference(case): case for case in cases if not may_refuse(case)}
        lenders.pop("", None)
        self._lenders = lenders
        self._sorted = sorted(lenders)

    def list_for(self, case: Case) -> list[Case]:
        """Cases whose last reference is wrong for this one."""
        if own := _reference(case):  # those that begin alike are the likeliest to pass
            at = bisect_left(self._sorted, own)
            near = self._sorted[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
            return [self._lenders[other] for other in near if _contradicts(other, own)]
        spread = self._sorted[:: len(self._sorted) // _SAMPLES + 1]
        asked = ((_share(case.opening, self._lenders[each].opening), each) for each in spread)
        share, farthest = min(asked, default=(1, ""))
        return [self._lenders[farthest]] if share < _ALIKE else []


def _reference(case: Case) -> str:
    return (case.turns[-1].reference or "").strip() if case.turns else ""


def _contradicts(other: str, own: str) -> bool:
    """False for what may be the same answer in other words."""
    if is_label(other) and is_label(own):
        return not is_equal(other, own)
    if mentions(other, own) or mentions(own, other):
        return False
    numbers = [set(re.findall(r"\d+(?:\.\d+)?", spell_numbers(each))) for each in (own, other)]
    return bool(numbers[0] - numbers[1] and numbers[1]) or _share(other, own) < _ALIKE


def _share(one: str, other: str) -> float:
    first, second = (set(list_words(each)) for each in (one, other))
    return len(first & second) / (len(first | second) or 1)
