"""What would settle a `hold`."""

from math import ceil
from statistics import NormalDist, fmean
from typing import NamedTuple

from evalkit.gate import wording
from evalkit.gate.policy import Policy
from evalkit.stats.bounds import Z
from evalkit.stats.paired import TINY, MetricChange, Pairs, cases_needed

MODEST_GAIN = 0.1

_Z_TOLERANCE = NormalDist().inv_cdf(0.95)


class Advice(NamedTuple):
    text: str
    cases: int | None = None
    """`None` where more cases would not help."""


def advise(unmet: MetricChange, pairs: Pairs, policy: Policy) -> Advice:
    """For the pass rate or a guarded count that falls short of what it must show."""
    change, allowed = unmet.change, policy.allowance(unmet)
    mean_square = fmean(each**2 for each in pairs.differences)
    if allowed:
        room = allowed + min(0, unmet.direction * change.difference)
        if room <= TINY:
            return Advice(wording.beyond_allowance(unmet))
        # To be worse by the whole allowance, at least that share of the cases has to change.
        cases = max(cases_needed(room, max(mean_square, allowed)), change.cases + 1)
        return Advice(wording.to_settle_allowance(unmet, cases, policy.sequential), cases)
    if unmet.guarded:
        width = (change.interval[1] - change.difference) * (1 + _Z_TOLERANCE / Z)
        if not (change.before and width > TINY):  # nothing suggests that it varies by chance
            return Advice(wording.to_mend(unmet))
        return Advice(wording.to_tolerate(unmet, ceil(100 * width) / 100))
    # The gain that was seen or, with none, a modest one that these cases have not ruled out.
    gains = change.difference, min(MODEST_GAIN, change.interval[1]), MODEST_GAIN
    gain = next(each for each in gains if each > TINY)
    # A gain that has not been seen yet would take further flips to come about.
    mean_square += max(0, gain - change.difference)
    cases = max(cases_needed(gain, mean_square), change.cases + 1)
    return Advice(wording.to_settle_gain(cases, gain, policy.sequential), cases)
