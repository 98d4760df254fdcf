"""How a budget of attempts is shared between learning on train and choosing on val."""

from dataclasses import dataclass, replace
from math import sqrt

from evalkit import Syllabus, Trial

FEWEST_ON_VAL = 10
ENOUGH_ON_VAL = 30
"""Up to this many, val may take a third of the budget for one candidate. Above it, a fifth."""


@dataclass(frozen=True)
class Schedule:
    budget: int
    minibatch: int
    val: int
    """How many cases of val choose the winner."""
    classic: bool
    """The coach reads the minibatch alone, and each kept candidate runs on the whole of val."""
    reserve: int = 0
    """The part of the budget that the search leaves for pruning its winner."""

    @property
    def least_budget(self) -> int:
        """For the start and one kept proposal."""
        return 2 * (self.minibatch + self.val) + self.reserve

    @property
    def stages(self) -> list[int]:
        """After this many cases of val, a candidate that is clearly behind is dropped."""
        return [] if self.classic or self.val < 15 else [self.val // 3, 2 * self.val // 3]


def make_schedule(
    syllabus: Syllabus, budget: int, minibatch: int | None, reserve: int | None
) -> Schedule:
    """By default pruning gets a fifth, but never what the first proposal needs."""
    schedule = _size_trials(syllabus, budget, minibatch)
    spare = max(0, budget - schedule.least_budget)
    return replace(schedule, reserve=reserve or min(budget // 5, spare))


def _size_trials(syllabus: Syllabus, budget: int, minibatch: int | None) -> Schedule:
    train, val = len(syllabus.train), len(syllabus.val)
    if minibatch is not None:
        return Schedule(budget, min(minibatch, train), val, classic=True)
    share = max(FEWEST_ON_VAL, min(ENOUGH_ON_VAL, budget // 3), budget // 5)
    size = max(3, min(6, budget // 10), min(30, budget // 15))
    return Schedule(budget, min(size, train), min(share, val), classic=False)


def list_gains(before: Trial, after: Trial) -> list[float]:
    """Case by case, where both sides were graded."""
    pairs = zip(before.attempts, after.attempts, strict=True)
    return [b.score - a.score for a, b in pairs if a.score is not None and b.score is not None]


def is_behind(gains: list[float]) -> bool:
    """By more than one standard error, so that a single unlucky case drops nobody."""
    return sum(gains) < -sqrt(sum(gain**2 for gain in gains)) - 1e-9
