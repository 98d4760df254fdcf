"""What an attempt costs on each of two sides, in money, tokens and time."""

from collections.abc import Callable, Collection, Sequence
from math import sqrt
from statistics import fmean, stdev

from pydantic import BaseModel

from evalkit.core.transcript import Transcript
from evalkit.core.usage import find_shared, is_mixed
from evalkit.core.verdict import Attempt
from evalkit.stats import bounds
from evalkit.stats.copies import find_copies, fold
from evalkit.stats.latency import time_attempt
from evalkit.stats.summary import case_means


class MeanChange(BaseModel):
    """Means per attempt, over the distinct cases that have the figure on both sides."""

    cases: int
    before: float
    after: float
    difference: float
    interval: tuple[float, float] | None
    """At 90%. `None` for a single case."""


class UsageChange(BaseModel):
    """The agent's own, without graders. A figure is `None` where it is unknown."""

    cost: MeanChange | None
    input_tokens: MeanChange | None
    output_tokens: MeanChange | None
    seconds: MeanChange | None
    currency: str | None = None


def compare_usage(
    before: Sequence[Attempt], after: Sequence[Attempt], currencies: Collection[str | None]
) -> UsageChange:
    """`currencies` are those of the sides, whose costs cannot be compared if they differ."""
    # An attempt that an error cut short would pass for a cheap one.
    sides = [[each for each in side if not each.transcript.error] for side in (before, after)]
    copies = find_copies(each.case for each in before)

    def compare(read: Callable[[Transcript], float | None]) -> MeanChange | None:
        old, new = (case_means(side, lambda each: read(each.transcript)) for side in sides)
        if not (paired := [case for case in old if case in new]):
            return None
        olds, news = (fold({case: side[case] for case in paired}, copies) for side in (old, new))
        return _summarise(list(olds.values()), list(news.values()))

    priced = all(each.transcript.cost is not None for side in sides for each in side)
    priced &= not is_mixed(currencies)
    counted = not any("tokens" in each.transcript.unseen for side in sides for each in side)

    def compare_tokens(kind: str) -> MeanChange | None:
        return compare(lambda each: sum(getattr(call, kind) for call in each.model_calls))

    return UsageChange(
        cost=compare(lambda each: each.cost) if priced else None,
        input_tokens=compare_tokens("input_tokens") if counted else None,
        output_tokens=compare_tokens("output_tokens") if counted else None,
        seconds=compare(time_attempt),
        currency=find_shared(currencies),
    )


def _summarise(before: Sequence[float], after: Sequence[float]) -> MeanChange:
    differences = [new - old for old, new in zip(before, after, strict=True)]
    return MeanChange(
        cases=len(differences),
        before=fmean(before),
        after=fmean(after),
        difference=fmean(differences),
        interval=_find_interval(differences) if len(differences) > 1 else None,
    )


def _find_interval(differences: Sequence[float]) -> tuple[float, float]:
    """Student's paired interval, since these figures have no bounds."""
    from scipy.special import stdtrit

    mean, error = fmean(differences), stdev(differences) / sqrt(len(differences))
    half = error * float(stdtrit(len(differences) - 1, 1 - bounds.ALPHA))
    return mean - half, mean + half
