"""Compares two exams case by case."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil, sqrt
from statistics import NormalDist
from typing import Literal

from pydantic import BaseModel

from evalkit.core.figures import Metric
from evalkit.core.stats import Z95, case_means
from evalkit.core.verdict import Attempt

ALPHA = 0.05
"""One-sided."""

POWER = 0.8
RESAMPLES = 9999


class Difference(BaseModel):
    """After minus before, over the cases that both sides graded."""

    cases: int
    before: float
    after: float
    difference: float
    interval: tuple[float, float]
    p_higher: float
    p_lower: float
    rose: list[str]
    fell: list[str]


class MetricChange(Metric):
    change: Difference
    significant: Literal["better", "worse", "changed"] | None = None
    """`changed` is for an unguarded count, of which nobody has said whether more is worse."""


def compare_exams(
    before: Sequence[Attempt], after: Sequence[Attempt], metrics: Iterable[Metric], seed: int = 0
) -> Iterator[MetricChange]:
    """Tests each metric that some case has on both sides."""
    for metric in metrics:
        if change := compare(case_means(before, metric.read), case_means(after, metric.read), seed):
            found = MetricChange(**dict(metric), change=change)
            if min(change.p_higher, change.p_lower) <= ALPHA:
                good = (change.p_higher < change.p_lower) != (metric.kind == "count")
                unguarded = metric.kind == "count" and not metric.guarded
                found.significant = "changed" if unguarded else "better" if good else "worse"
            yield found


def compare(
    before: Mapping[str, float], after: Mapping[str, float], seed: int = 0
) -> Difference | None:
    """Takes a number for each case, as `stats.case_means` gives. `None` if no case is shared."""
    shared = [case for case in before if case in after]
    if not shared:
        return None
    changes = {case: round(after[case] - before[case], 12) for case in shared}
    differences = list(changes.values())
    p_higher, p_lower = sign_flip(differences, seed)
    return Difference(
        cases=len(shared),
        before=sum(before[case] for case in shared) / len(shared),
        after=sum(after[case] for case in shared) / len(shared),
        difference=sum(differences) / len(shared),
        interval=_interval(differences),
        p_higher=p_higher,
        p_lower=p_lower,
        rose=[case for case, change in changes.items() if change > 0],
        fell=[case for case, change in changes.items() if change < 0],
    )


def sign_flip(differences: Sequence[float], seed: int = 0) -> tuple[float, float]:
    """One-sided p-values for a rise and for a fall.

    Exact when the changes are all of one size, or are few; otherwise from seeded resamples.
    """
    # Not at the top: whoever only reads a stored `Difference` should not wait for SciPy.
    import numpy as np
    from scipy import stats

    moved = np.array([each for each in differences if each])
    if len(moved) == 0:
        return 1.0, 1.0
    if np.all(np.abs(moved) == abs(moved[0])):
        ups, n = int(np.sum(moved > 0)), len(moved)
        return float(stats.binom.sf(ups - 1, n, 0.5)), float(stats.binom.cdf(ups, n, 0.5))

    sums = stats.permutation_test(
        (moved,),
        np.sum,
        permutation_type="samples",
        vectorized=True,
        n_resamples=RESAMPLES,
        batch=500,
        rng=seed,
    ).null_distribution
    seen = moved.sum()
    if len(sums) < 2 ** len(moved):
        sums = np.append(sums, seen)  # a sample of the flips must include the one that happened
    # Counted here, because SciPy's tolerance misses ties such as 1/6 + 1/6 = 1/3 after rounding,
    # which makes p too small.
    return float(np.mean(sums >= seen - 1e-9)), float(np.mean(sums <= seen + 1e-9))


def cases_needed(gain: float, mean_square: float) -> int:
    """About how many cases would show a true gain of this size, four times in five or better.

    `mean_square` is that of the per-case differences: with one attempt a case, the share of cases
    that flip. The last term makes up for the caution of an exact test.
    """
    z = NormalDist().inv_cdf
    spread = z(1 - ALPHA) * sqrt(mean_square) + z(POWER) * sqrt(max(0, mean_square - gain**2))
    return ceil((spread / gain) ** 2 + 2 * min(1, mean_square / gain) / min(1, gain))


def _interval(differences: Sequence[float]) -> tuple[float, float]:
    """Agresti and Min's 95% interval for paired proportions (2005), extended to any difference.

    Two imagined cases (half a gain, half a loss, one tie) keep it from closing up when every real
    case agrees.
    """
    unit = max(1.0, *map(abs, differences))
    n = len(differences) + 2
    mean = sum(differences) / n
    variance = (sum(each**2 for each in differences) + unit**2) / n - mean**2
    half = Z95 * sqrt(variance / n)
    return max(-unit, mean - half), min(unit, mean + half)
