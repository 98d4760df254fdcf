"""Ship, hold or reject, as a pure function of the two sides' attempts."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from evalkit.core import figures, paired
from evalkit.core.figures import Figure, count_errors
from evalkit.core.paired import ALPHA, Difference
from evalkit.core.stats import case_means, passing
from evalkit.core.verdict import Attempt
from evalkit.reports import gate_wording
from evalkit.store.gate import Decision, JudgeChange

Guarded = Mapping[str, Sequence[str]]
"""The counts that may not rise, by the label of the judge that keeps them."""


MODEST_GAIN = 0.1


def decide(
    baseline: Sequence[Attempt], candidate: Sequence[Attempt], guarded: Guarded, seed: int = 0
) -> Decision:
    sides = _Sides(baseline, candidate, seed)
    attempts = [*baseline, *candidate]
    labels = dict.fromkeys(label for each in attempts for label in each.every_verdict)
    judges = {label: sides.judge(label, guarded.get(label, ())) for label in labels}
    rate, errors = sides.compare(passing), count_errors(attempts)
    found = Decision(decision="hold", reasons=[], pass_rate=rate, judges=judges, errors=errors)

    if worse := list(_significantly_worse(judges)):
        return found.model_copy(update={"decision": "reject", "reasons": worse})

    risen = [
        (label, name, count)
        for label, judge in judges.items()
        for name, count in judge.guarded.items()
        if count.difference > 1e-9
    ]
    better = rate is not None and rate.p_higher <= ALPHA
    found.reasons = [
        gate_wording.pass_rate(rate, better=better),
        *(gate_wording.count_rose(*each) for each in risen),
        *([gate_wording.errors(errors)] if errors else []),
    ]
    if better and not risen and not errors:
        found.decision = "ship"
    elif rate and not better:
        gain = _gain_to_plan_for(rate)
        found.cases_needed = sides.needed(passing, gain)
        found.reasons.append(gate_wording.to_settle_gain(found.cases_needed, gain))
    elif risen:
        found.cases_needed = max(
            sides.needed(figures.count(label, name), count.difference)
            for label, name, count in risen
        )
        found.reasons.append(gate_wording.to_settle_rise(found.cases_needed))
    return found


def _gain_to_plan_for(rate: Difference) -> float:
    """The gain that was seen or, with none, a modest one that these cases have not ruled out."""
    return next(
        gain
        for gain in (rate.difference, min(MODEST_GAIN, rate.interval[1]), MODEST_GAIN)
        if gain > 1e-9
    )


def _significantly_worse(judges: Mapping[str, JudgeChange]) -> Iterator[str]:
    for label, judge in judges.items():
        if judge.pass_rate and judge.pass_rate.p_lower <= ALPHA:
            yield gate_wording.judge_worse(label, judge.audit, "pass rate", judge.pass_rate)
        elif judge.score and judge.score.p_lower <= ALPHA:
            yield gate_wording.judge_worse(label, judge.audit, "score", judge.score)
        for name, count in judge.guarded.items():
            if count.p_higher <= ALPHA:
                yield gate_wording.count_worse(label, name, count)


class _Sides:
    def __init__(self, before: Sequence[Attempt], after: Sequence[Attempt], seed: int) -> None:
        self._before, self._after, self._seed = before, after, seed

    def compare(self, figure: Figure) -> Difference | None:
        return paired.compare(*self._means(figure), self._seed)

    def judge(self, label: str, guarded: Sequence[str]) -> JudgeChange:
        counts = {name: self.compare(figures.count(label, name)) for name in guarded}
        return JudgeChange(
            audit=any(label in each.audit for each in self._after),
            pass_rate=self.compare(figures.passes(label)),
            score=self.compare(figures.score(label)),
            guarded={name: count for name, count in counts.items() if count},
        )

    def needed(self, figure: Figure, gain: float) -> int:
        before, after = self._means(figure)
        changes = [after[case] - before[case] for case in before if case in after]
        # A gain that has not been seen yet would take further flips to come about.
        mean_square = fmean(each**2 for each in changes) + max(0, gain - fmean(changes))
        return max(paired.cases_needed(gain, mean_square), len(changes) + 1)

    def _means(self, figure: Figure) -> tuple[dict[str, float], dict[str, float]]:
        return case_means(self._before, figure), case_means(self._after, figure)
