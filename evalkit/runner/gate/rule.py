"""Ship, hold or reject, as a pure function of the two sides' attempts."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from evalkit.core import paired
from evalkit.core.figures import Guarded, Metric, count_errors, list_metrics
from evalkit.core.paired import ALPHA, Difference, MetricChange
from evalkit.core.stats import case_means
from evalkit.core.verdict import Attempt
from evalkit.reports import gate_wording
from evalkit.store.gate import Decision, JudgeChange

MODEST_GAIN = 0.1


def decide(
    baseline: Sequence[Attempt], candidate: Sequence[Attempt], guarded: Guarded, seed: int = 0
) -> Decision:
    attempts = [*baseline, *candidate]
    metrics = [m for m in list_metrics(attempts, guarded) if m.kind != "count" or m.guarded]
    changes = list(paired.compare_exams(baseline, candidate, metrics, seed))
    judges = {m.judge: _sum_up(m.judge, changes, candidate) for m in metrics if m.judge}
    rate = next((each.change for each in changes if each.judge is None), None)
    errors = count_errors(attempts)
    found = Decision(decision="hold", reasons=[], pass_rate=rate, judges=judges, errors=errors)

    if worse := list(_significantly_worse(judges)):
        return found.model_copy(update={"decision": "reject", "reasons": worse})

    risen = [each for each in changes if each.guarded and each.change.difference > 1e-9]
    better = rate is not None and rate.p_higher <= ALPHA
    found.reasons = [
        gate_wording.pass_rate(rate, better=better),
        *(gate_wording.count_rose(str(each.judge), each.name, each.change) for each in risen),
        *([gate_wording.errors(errors)] if errors else []),
    ]
    if better and not risen and not errors:
        found.decision = "ship"
    elif rate and not better:
        gain = _gain_to_plan_for(rate)
        found.cases_needed = _count_needed(baseline, candidate, Metric(), gain)
        found.reasons.append(gate_wording.to_settle_gain(found.cases_needed, gain))
    elif risen:
        found.cases_needed = max(
            _count_needed(baseline, candidate, each, each.change.difference) for each in risen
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


def _sum_up(label: str, changes: Sequence[MetricChange], after: Sequence[Attempt]) -> JudgeChange:
    own = {each.kind: each.change for each in changes if each.judge == label}
    return JudgeChange(
        audit=any(label in each.audit for each in after),
        pass_rate=own.get("pass_rate"),
        score=own.get("score"),
        guarded={n.name: n.change for n in changes if n.judge == label and n.guarded},
    )


def _count_needed(
    baseline: Sequence[Attempt], candidate: Sequence[Attempt], metric: Metric, gain: float
) -> int:
    before, after = case_means(baseline, metric.read), case_means(candidate, metric.read)
    changes = [after[case] - before[case] for case in before if case in after]
    # A gain that has not been seen yet would take further flips to come about.
    mean_square = fmean(each**2 for each in changes) + max(0, gain - fmean(changes))
    return max(paired.cases_needed(gain, mean_square), len(changes) + 1)
