"""Ship, hold or reject, as a pure function of the two sides' attempts."""

from collections.abc import Collection, Iterator, Sequence

from evalkit.core import breakage, paired
from evalkit.core.bounds import ALPHA
from evalkit.core.copies import find_copies
from evalkit.core.figures import Guarded, Metric, count_errors, list_metrics
from evalkit.core.paired import TINY, Difference, MetricChange, Pairs
from evalkit.core.verdict import Attempt
from evalkit.reports import breakage_wording, gate_wording
from evalkit.runner.gate import advice, permanent
from evalkit.runner.gate.policy import Policy
from evalkit.store.gate import Decision, JudgeChange

EARLY_ALPHA = 0.01
"""The part of the chance of a false rejection that a sequential gate spends on stopping early."""

MOST_LEFT_OUT = 0.1

_PLAIN = Policy()


def decide(
    baseline: Sequence[Attempt],
    candidate: Sequence[Attempt],
    guarded: Guarded,
    seed: int = 0,
    policy: Policy = _PLAIN,
    *,
    out_of_turn: Collection[str] = (),
) -> Decision:
    """`out_of_turn` names the cases that a sequential gate ran because they are critical."""
    sides = permanent.resolve(baseline, candidate, policy.is_permanent)
    before, after = sides.baseline, sides.candidate
    copies = find_copies(each.case for each in baseline)
    metrics = list_tested([*before, *after], guarded)
    alpha = ALPHA - EARLY_ALPHA if policy.sequential else ALPHA
    changes = paired.compare_exams(before, after, metrics, seed, alpha)
    rate = next((each.change for each in changes if each.judge is None), None)
    if policy.sequential:
        in_turn = [each for each in before if each.case.id not in out_of_turn]
        pairs = Pairs.of(Metric(), in_turn, after, copies)
        rate = pairs.compare_sequentially() if pairs.differences else None
    every, lost = (
        len({copies.get(each, each) for each in ids})
        for ids in ({each.case.id for each in baseline}, sides.left_out)
    )
    unpaired = [each for each in candidate if each.case.id in sides.left_out]
    found = Decision(
        decision="hold",
        reasons=[],
        pass_rate=rate,
        judges={m.judge: _sum_up(m.judge, changes, after) for m in metrics if m.judge},
        errors=count_errors([*before, *after]),
        margin=policy.margin,
        sequential=policy.sequential,
        broken_critical=breakage.find_broken_critical(baseline, [*after, *unpaired]),
        new_crashes=breakage.find_new_crashes(baseline, candidate),
        left_out=sides.left_out,
        too_many_left_out=lost > MOST_LEFT_OUT * every + TINY,
        counted_as_failed=sides.counted_as_failed,
    )
    blocks = [
        *breakage_wording.explain(found.broken_critical, found.new_crashes),
        *gate_wording.incomplete(found),
    ]
    notes = list(gate_wording.notes(found))

    if worse := [each for each in changes if each.is_regression(policy.allowance(each))]:
        found.decision = "reject"
        if worse[0].judge is None:
            found.pass_rate = worse[0].change  # with the interval of the test that rejected
        found.reasons = [*_explain_rejection(worse, found), *blocks, *notes]
        return found

    enough = rate is not None and _is_enough(rate, policy.margin)
    risen = [each for each in changes if each.guarded and _has_risen(each, policy.allowance(each))]
    found.reasons = [
        gate_wording.pass_rate(rate, policy.margin, enough=enough),
        *(gate_wording.count_rose(each, policy.allowance(each)) for each in risen),
        *blocks,
        *notes,
    ]
    if enough and not risen and not blocks:
        found.decision = "ship"
    elif rate and not (found.broken_critical or found.new_crashes or found.too_many_left_out):
        unmet = risen if enough else [MetricChange(change=rate), *risen]
        tips = [advice.advise(m, Pairs.of(m, before, after, copies), policy) for m in unmet]
        found.reasons += [each.text for each in tips]
        if all(each.cases for each in tips):
            found.cases_needed = max((each.cases or 0 for each in tips), default=None)
    return found


def list_tested(attempts: Sequence[Attempt], guarded: Guarded) -> list[Metric]:
    return [metric for metric in list_metrics(attempts, guarded) if metric.direction]


def _is_enough(rate: Difference, margin: float | None) -> bool:
    return paired.is_no_worse(rate, margin) if margin else rate.p_higher <= ALPHA


def _has_risen(count: MetricChange, tolerance: float) -> bool:
    return count.change.interval[1] > tolerance if tolerance else count.change.difference > 0


def _explain_rejection(worse: Sequence[MetricChange], found: Decision) -> Iterator[str]:
    """A figure that only repeats another is not told."""
    by_pass_rate = {each.judge for each in worse if each.kind == "pass_rate"}
    for each in worse:
        if each.judge is None:
            if all(found.judges[label].audit for label in by_pass_rate if label):
                yield gate_wording.pass_rate_worse(each.change)
        elif each.guarded:
            yield gate_wording.count_worse(each)
        elif each.kind == "pass_rate" or each.judge not in by_pass_rate:
            yield gate_wording.judge_worse(each, audit=found.judges[each.judge].audit)


def _sum_up(label: str, changes: Sequence[MetricChange], after: Sequence[Attempt]) -> JudgeChange:
    own = {each.kind: each.change for each in changes if each.judge == label}
    return JudgeChange(
        audit=any(label in each.audit for each in after),
        pass_rate=own.get("pass_rate"),
        score=own.get("score"),
        guarded={n.name: n.change for n in changes if n.judge == label and n.guarded},
    )
