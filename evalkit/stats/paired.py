"""Compares two exams case by case."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import ceil, sqrt
from statistics import NormalDist, fmean
from typing import Literal

from pydantic import BaseModel

from evalkit.core.verdict import Attempt
from evalkit.stats import bounds, sign_flip
from evalkit.stats.bounds import ALPHA, Z
from evalkit.stats.copies import Copies, find_copies, fold
from evalkit.stats.figures import Metric
from evalkit.stats.summary import case_means

Z_POWER = NormalDist().inv_cdf(0.8)

TINY = 1e-9
"""Less than this is rounding, and no difference."""


class Difference(BaseModel):
    """After minus before, over the distinct cases that both sides graded."""

    cases: int
    folded: int = 0
    """Further cases that are copies of these."""
    before: float
    after: float
    difference: float
    interval: tuple[float, float]
    """It leaves out zero exactly when the difference is significant."""
    confidence: float = 0.95
    """Of the interval. The default is that of decisions stored without it."""
    p_higher: float
    p_lower: float
    rose: list[str]
    fell: list[str]

    @classmethod
    def of_no_cases(cls) -> "Difference":
        means = {"before": 0, "after": 0, "difference": 0}
        return cls(cases=0, **means, interval=(-1, 1), p_higher=1, p_lower=1, rose=[], fell=[])

    def __bool__(self) -> bool:
        """Over no cases there is no figure to show."""
        return self.cases > 0


class MetricChange(Metric):
    change: Difference
    p_adjusted: float | None = None
    """Corrected for the number of metrics, where the metric's own p is small enough to matter."""
    significant: Literal["better", "worse", "changed"] | None = None
    """`changed` is for an unguarded count, of which nobody has said whether more is worse."""

    @property
    def is_new_harm(self) -> bool:
        """A guarded count that was nothing on every case is not held to vary by chance."""
        return self.guarded and self.change.after > 0 and not self.change.before

    def is_regression(self, allowed: float = 0) -> bool:
        return self.significant == "worse" and abs(self.change.difference) > allowed + TINY


class Pairs:
    """One metric on both sides, for the cases that have it on both."""

    def __init__(
        self, before: Mapping[str, float], after: Mapping[str, float], copies: Copies | None = None
    ) -> None:
        self._before, self._after = before, after
        self._changes = {c: after[c] - before[c] for c in before if c in after}
        self._copies = copies or {}
        # Rounded, so that changes of one size are equal.
        self.by_case = {c: d and round(d, 12) for c, d in fold(self._changes, self._copies).items()}
        self.differences = list(self.by_case.values())
        """One for each distinct case."""

    @classmethod
    def of(
        cls, metric: Metric, before: Sequence[Attempt], after: Sequence[Attempt], copies: Copies
    ) -> "Pairs":
        return cls(case_means(before, metric.read), case_means(after, metric.read), copies)

    def compare(self, seed: int = 0, *, least_unit: float = 1) -> Difference:
        """The interval allows for a case that changes by `least_unit`, though none did."""
        unit = max(least_unit, *map(abs, self.differences)) or 1
        p_higher, p_lower = sign_flip.find_p_values(self.differences, seed)
        low, high = bounds.find_interval(self.differences, unit)
        mean = fmean(self.differences)
        interval = _agree(low, mean, p_higher), 0.0 - _agree(-high, -mean, p_lower)
        return self._describe(interval, p_higher, p_lower)

    def compare_sequentially(self) -> Difference:
        """For pass rates, where the number of cases depended on their results."""
        return self._describe(
            bounds.find_sequential_interval(self.differences),
            bounds.Evidence(0, Counter(self.differences)).p,
            bounds.Evidence(0, Counter(-each for each in self.differences)).p,
        )

    def _describe(
        self, interval: tuple[float, float], p_higher: float, p_lower: float
    ) -> Difference:
        before, after = (
            fmean(fold({case: side[case] for case in self._changes}, self._copies).values())
            for side in (self._before, self._after)
        )
        mean = fmean(self.differences)
        return Difference(
            cases=len(self.differences),
            folded=len(self._changes) - len(self.differences),
            before=before,
            after=after,
            difference=mean if abs(mean) > TINY else 0,
            interval=interval,
            confidence=1 - 2 * ALPHA,
            p_higher=p_higher,
            p_lower=p_lower,
            rose=[case for case, change in self._changes.items() if change > TINY],
            fell=[case for case, change in self._changes.items() if change < -TINY],
        )


def compare_exams(
    before: Sequence[Attempt],
    after: Sequence[Attempt],
    metrics: Iterable[Metric],
    seed: int = 0,
    alpha: float = ALPHA,
) -> list[MetricChange]:
    """Tests each metric that some case has on both sides.

    Between equal exams, the chance that any metric is called worse is at most `alpha`, and so is
    the chance that any judge's is called better. Whether the overall pass rate is better is one
    question, asked alone.
    """
    copies = find_copies(each.case for each in before)
    rows: list[tuple[MetricChange, Pairs]] = []
    for metric in metrics:
        if (pairs := Pairs.of(metric, before, after, copies)).differences:
            # Scores move in steps of any size, so their interval goes by the steps that were seen.
            change = pairs.compare(seed, least_unit=0 if metric.kind == "score" else 1)
            rows.append((MetricChange(**dict(metric), change=change), pairs))

    directed = [(row, pairs, row.direction) for row, pairs in rows if row.direction]
    _correct([(row, pairs, -sign) for row, pairs, sign in directed], "worse", seed, alpha)
    _correct([each for each in directed if each[0].judge], "better", seed, alpha)
    _correct([each for each in directed if not each[0].judge], "better", seed, ALPHA)
    either_way = [
        (row, pairs, sign) for row, pairs in rows if not row.direction for sign in (1, -1)
    ]
    _correct(either_way, "changed", seed, alpha)
    for row, _ in rows:
        if not row.significant:
            low, high = row.change.interval
            row.change.interval = min(low, 0.0), max(high, 0.0)
    return [row for row, _ in rows]


def is_no_worse(rate: Difference, margin: float) -> bool:
    """Whether a fall of `margin` is ruled out."""
    return rate.interval[0] > -margin


def cases_needed(gain: float, mean_square: float) -> int:
    """About how many cases would show a true gain of this size, four times in five or better.

    `mean_square` is that of the per-case differences: with one attempt a case, the share of cases
    that flip. The last term makes up for the caution of an exact test.
    """
    spread = Z * sqrt(mean_square) + Z_POWER * sqrt(max(0, mean_square - gain**2))
    return ceil((spread / gain) ** 2 + 2 * min(1, mean_square / gain) / min(1, gain))


def _correct(
    family: Sequence[tuple[MetricChange, Pairs, int]],
    word: Literal["better", "worse", "changed"],
    seed: int,
    alpha: float,
) -> None:
    """Gives the word to the rows that moved in the direction of their sign, beyond chance."""
    own = [row.change.p_higher if sign > 0 else row.change.p_lower for row, _, sign in family]
    if min(own, default=1) > ALPHA:
        return
    cases = dict.fromkeys(case for _, pairs, _ in family for case in pairs.by_case)
    signed = [[sign * pairs.by_case.get(case, 0) for case in cases] for _, pairs, sign in family]
    for (row, _, _), p, adjusted in zip(family, own, sign_flip.adjust(signed, seed), strict=True):
        if p <= ALPHA:
            row.p_adjusted = max(p, adjusted)
            row.significant = word if row.p_adjusted <= alpha else None


def _agree(low: float, mean: float, p_higher: float) -> float:
    """A lower bound is approximate and the test is exact, so at zero the test has the last word."""
    if p_higher > ALPHA:
        return min(low, 0.0)
    if low > 0:
        return low
    # The bound that the p-value implies, were the mean normally distributed.
    return max(TINY, mean * (1 + Z / NormalDist().inv_cdf(max(p_higher, TINY))))
