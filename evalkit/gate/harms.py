"""Harm that the candidate did on cases which are in none of the gate's figures."""

from collections.abc import Collection, Iterator, Sequence

from evalkit.core.verdict import Attempt
from evalkit.gate.policy import Policy
from evalkit.gate.record import Harm
from evalkit.stats.figures import Guarded, Metric
from evalkit.stats.paired import TINY, Pairs
from evalkit.stats.summary import case_means


def find_harms(
    baseline: Sequence[Attempt],
    candidate: Sequence[Attempt],
    cases: Collection[str],
    guarded: Guarded,
    policy: Policy,
) -> Iterator[Harm]:
    """The guarded counts that rose over these cases by more than their tolerance."""
    baseline, candidate = (
        [a for a in side if a.case.id in cases] for side in (baseline, candidate)
    )
    for judge, names in guarded.items():
        for name in names:
            count = Metric(judge=judge, kind="count", name=name, guarded=True)
            before, after = (case_means(side, count.read) for side in (baseline, candidate))
            if after:
                change = Pairs(dict.fromkeys(after, 0.0) | before, after).compare()
                if change.difference > policy.allowance(count) + TINY:
                    yield Harm(judge=judge, name=name, change=change)
