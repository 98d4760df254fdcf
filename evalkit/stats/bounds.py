"""Confidence bounds on the mean of paired differences, for one look and for many."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from math import exp, fsum, log1p
from statistics import NormalDist, fmean

ALPHA = 0.05
"""One-sided."""

Z = NormalDist().inv_cdf(1 - ALPHA)

BETS = (0.2, 0.4, 0.6, 0.8)
"""The shares of its wealth that the sequential test stakes on each case."""


def bound_by_score(differences: Sequence[float], z: float = Z) -> float:
    """The lower end of Tango's score interval (1998), for differences from -1 to 1.

    A mean is tested against the likeliest distribution that has it, which may put weight on a
    loss of 1 that no case showed. Tango solved that for -1, 0 and 1. In this form it also takes
    the fractions that repeats give, and his is the special case.
    """
    return _bound_by_score(frozenset(Counter(differences).items()), z)


@lru_cache(maxsize=1024)
def _bound_by_score(sizes: frozenset[tuple[float, int]], z: float) -> float:
    cases = sum(n for _, n in sizes)
    seen = fsum(d * n for d, n in sizes) / cases

    def is_ruled_out(mean: float) -> bool:
        # The squared score statistic is cases * (seen - mean) times that distribution's Lagrange
        # multiplier, so this is the least multiplier that rejects.
        least = z**2 / (cases * (seen - mean))
        if least * (1 + mean) >= 1:
            return False
        return sum(n * (d - mean) / (1 + least * (d - mean)) for d, n in sizes) >= 0

    return _bisect(is_ruled_out, seen)


def find_interval(differences: Sequence[float], unit: float = 1) -> tuple[float, float]:
    """Each end is a one-sided 95% bound. `unit` is the most that a case could have changed by.

    The ends are moved out by half a step, without which a candidate that is worse by exactly
    the margin would clear it up to 7% of the time.
    """
    scaled = [each / unit for each in differences]
    half_step = min((abs(each) for each in scaled if each), default=1) / (2 * len(scaled))
    low, high = bound_by_score(scaled), -bound_by_score([-each for each in scaled])
    return unit * max(-1, low - half_step), unit * min(1, high + half_step)


class Evidence:
    """Evidence that differences from -1 to 1 have a mean above `mean`, however often it is read.

    It is the wealth won by betting on each difference in turn. Where the true mean is no higher,
    it ever reaches 1/p with a chance of at most p (Ville's inequality).
    """

    def __init__(self, mean: float = 0, sizes: Mapping[float, int] | None = None) -> None:
        """`sizes` holds the differences so far, with the number of cases of each."""
        self._mean = mean
        self._logs = [0.0] * len(BETS)
        for difference, times in (sizes or {}).items():
            self.add(difference, times)

    def add(self, difference: float, times: int = 1) -> None:
        if won := (difference - self._mean) / (1 + self._mean):
            for n, bet in enumerate(BETS):
                self._logs[n] += times * log1p(bet * won)

    @property
    def p(self) -> float:
        most = max(0, *self._logs)  # taken out first, since the wealth itself can overflow
        wealth = sum(exp(each - most) for each in self._logs) / len(BETS)
        return exp(-most) / wealth if exp(-most) < wealth else 1.0


def find_sequential_interval(differences: Sequence[float]) -> tuple[float, float]:
    """The means that `Evidence` has not ruled out. It holds wherever the test was stopped."""

    def bound(signed: Sequence[float]) -> float:
        sizes = Counter(signed)
        return _bisect(lambda mean: Evidence(mean, sizes).p <= ALPHA, fmean(signed))

    return bound(differences), -bound([-each for each in differences])


def _bisect(is_ruled_out: Callable[[float], bool], seen: float) -> float:
    """The least mean, from -1 to the one that was seen, that is not ruled out."""
    low, high = -1.0, seen
    while high - low > 1e-7:
        middle = (low + high) / 2
        low, high = (middle, high) if is_ruled_out(middle) else (low, middle)
    return high
