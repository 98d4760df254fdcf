"""Cohen's kappa (1960) for two raters who say pass or fail, with the case as the unit."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Ratings = Sequence[tuple[bool, bool]]
"""For each attempt at one case: whether the truth passed it, and whether the judge did."""

DRAWS = 20_000
PRIOR = 0.5

_CELLS = ((True, True), (True, False), (False, True), (False, False))


def kappa(cases: Iterable[Ratings], seed: int = 0) -> tuple[float, tuple[float, float]] | None:
    """Kappa and its 95% interval. `None` where both raters always say the same one thing.

    Each case weighs the same however often it was tried. The interval is a Bayesian bootstrap
    (Rubin, 1981) over whole cases, with half an imagined case in each cell: a plain bootstrap, like
    the usual standard error, reports no doubt at all when a few cases happen to agree.
    """
    kinds = Counter(tuple(each.count(cell) / len(each) for cell in _CELLS) for each in cases)
    if not kinds:
        return None
    tables, sizes = np.array(list(kinds)), np.array(list(kinds.values()))
    table = sizes @ tables
    if np.count_nonzero(table) == 1 and table[0] + table[3] > 0:
        return None
    value = round(float(_kappa(table / table.sum())), 12) + 0.0
    weights = np.random.default_rng(seed).dirichlet([*sizes, *[PRIOR] * 4], DRAWS)
    low, high = np.quantile(_kappa(weights @ np.vstack([tables, np.eye(4)])), [0.025, 0.975])
    return value, (min(value, float(low)), max(value, float(high)))


def _kappa(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    both, truth_only, judge_only, neither = shares.T
    truth, judge = both + truth_only, both + judge_only
    by_chance = truth * judge + (1 - truth) * (1 - judge)
    return np.asarray((both + neither - by_chance) / (1 - by_chance))
