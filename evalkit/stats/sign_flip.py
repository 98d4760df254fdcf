"""The paired test: if neither side is better, a case's difference might as well have either sign.

NumPy and SciPy are imported late, so that whoever only reads a stored result need not wait.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

RESAMPLES = 9999
MOST_ENUMERATED = 13

_CASES_AT_ONCE = 64
_TIE = 1e-7
"""Sums such as 1/6 + 1/6 and 1/3 differ after rounding, and missing the tie makes p too small."""


def find_p_values(differences: Sequence[float], seed: int = 0) -> tuple[float, float]:
    """One-sided, for a rise and for a fall.

    Exact when the changes are all of one size, or are few; otherwise from seeded resamples.
    """
    moved = [each for each in differences if each]
    if len(set(map(abs, moved))) <= 1:
        return _test_signs(sum(each > 0 for each in moved), len(moved))
    sums = _flip([moved], seed)[0]
    return float((sums >= sums[0] - _TIE).mean()), float((sums <= sums[0] + _TIE).mean())


def adjust(family: Sequence[Sequence[float]], seed: int = 0) -> list[float]:
    """The p-value for a rise in each metric, corrected for having looked at them all.

    Each metric has its differences for the same cases in the same order. This is Westfall and
    Young's step-down minP: Holm's method, except that all of a case's differences flip together,
    so metrics that move together are not paid for twice.
    """
    import numpy as np

    distinct = list(dict.fromkeys(tuple(each) for each in family if any(each)))
    if len(distinct) <= 1:
        return [find_p_values(each, seed)[0] for each in family]
    p = np.array([_rank(sums) for sums in _flip(distinct, seed)])
    order = np.argsort(p[:, 0], kind="stable")
    least_of_the_rest = np.minimum.accumulate(p[order][::-1])[::-1]
    adjusted = np.maximum.accumulate((least_of_the_rest <= p[order, :1]).mean(axis=1))
    found = {distinct[n]: float(value) for n, value in zip(order, adjusted, strict=True)}
    return [found.get(tuple(each), 1.0) for each in family]


@lru_cache(maxsize=4096)
def _test_signs(rises: int, moved: int) -> tuple[float, float]:
    from scipy.stats import binom

    return float(binom.sf(rises - 1, moved, 0.5)), float(binom.cdf(rises, moved, 0.5))


def _flip(family: Sequence[Sequence[float]], seed: int) -> NDArray[np.float64]:
    """Each metric's sum under each pattern of signs. The first is the pattern that happened."""
    import numpy as np

    moved = np.array(family, dtype=float)
    moved = moved[:, moved.any(axis=0)]
    cases = moved.shape[1]
    if cases <= MOST_ENUMERATED:
        flipped = moved @ ((np.arange(2**cases) >> np.arange(cases)[:, None]) & 1)
    else:
        flipped = np.zeros((len(moved), RESAMPLES + 1))
        for start in range(0, cases, _CASES_AT_ONCE):
            some = moved[:, start : start + _CASES_AT_ONCE]
            flipped += some @ _draw_flips(seed, start)[: some.shape[1]]
    return np.asarray(moved.sum(axis=1, keepdims=True) - 2 * flipped)


@lru_cache(maxsize=4)
def _draw_flips(seed: int, start: int) -> NDArray[np.float64]:
    """1 where a pattern flips one of the cases from `start` on. Every metric uses the same."""
    import numpy as np

    chance = np.random.default_rng([seed, start])
    flips = chance.integers(2, size=(_CASES_AT_ONCE, RESAMPLES + 1), dtype=bool)
    flips[:, 0] = False
    return flips.astype(float)


def _rank(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each sum, the share that are at least as large."""
    import numpy as np

    order = np.argsort(sums)
    smaller = np.empty(len(sums))
    smaller[order] = np.searchsorted(sums[order], sums[order] - _TIE)
    return 1 - smaller / len(sums)
