"""Ship, hold or reject, as a pure function of the two sides' attempts."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean

from evalkit.core.verdict import Attempt
from evalkit.gate import advice, permanent, wording
from evalkit.gate.finding import is_negligible
from evalkit.gate.harms import find_harms
from evalkit.gate.policy import Policy
from evalkit.gate.record import Decision, JudgeChange, Leak
from evalkit.stats import breakage, paired
from evalkit.stats.bounds import ALPHA
from evalkit.stats.copies import find_copies, match_keys
from evalkit.stats.figures import Guarded, Metric, count_errors, list_metrics
from evalkit.stats.paired import TINY, Difference, MetricChange, Pairs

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
    leaked: Mapping[str, Leak] | None = None,
    outside: Collection[str] = (),
) -> Decision:
    """`out_of_turn` names the cases that a sequential gate ran because they are critical.

    `leaked` cases, and those `outside` the split, can block but are in no figure.
    """
    leaked = dict(leaked or {})
    broken = permanent.find_broken_critical(baseline, candidate, policy.is_permanent)
    crashes = breakage.find_new_crashes(baseline, candidate)
    ran, no_evidence = {each.case.id: each.case for each in candidate}, {*leaked, *outside}
    whole = baseline, candidate
    unweighed = [
        a
        for a in (*baseline, *candidate)
        if a.case.id in no_evidence and not policy.is_permanent(a)
    ]
    baseline, candidate = (
        [each for each in side if each.case.id not in no_evidence] for side in (baseline, candidate)
    )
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
    if leaked and not baseline:  # an answer, and no error that a resume could mend
        rate = Difference.of_no_cases()
    every, lost = (
        len({copies.get(each, each) for each in ids})
        for ids in ({each.case.id for each in baseline}, sides.left_out)
    )
    # Apart, or what a rewrite mended in its own training cases would excuse harm on new ones.
    harms = [
        harm
        for cases in (no_evidence, sides.left_out)
        for harm in find_harms(*whole, cases, guarded, policy)
    ]
    audit = {label for each in after for label in each.audit}
    found = Decision(
        decision="hold",
        reasons=[],
        pass_rate=rate,
        judges={m.judge: sum_up(m.judge, changes, audit) for m in metrics if m.judge},
        errors=count_errors([*before, *after, *unweighed]),
        margin=policy.margin,
        sequential=policy.sequential,
        broken_critical=broken,
        new_crashes=crashes,
        harms=harms,
        left_out=sides.left_out,
        too_many_left_out=lost > MOST_LEFT_OUT * every + TINY,
        counted_as_failed=sides.counted_as_failed,
        leaked=leaked,
        critical_outside=[name for name in outside if name in ran and ran[name].critical],
        forbidding_outside=[name for name in outside if name in ran and not ran[name].critical],
    )
    blocks = [
        *wording.breakage(found.broken_critical, found.new_crashes),
        *map(wording.harm, harms),
        *wording.incomplete(found),
    ]
    notes = list(wording.notes(found))

    if worse := [each for each in changes if each.is_regression(policy.allowance(each))]:
        found.decision = "reject"
        if worse[0].judge is None:
            found.pass_rate = worse[0].change  # with the interval of the test that rejected
        found.reasons = [*_explain_rejection(worse, found), *blocks, *notes]
        return found

    enough = rate is not None and rate.cases > 0 and _is_enough(rate, policy.margin)
    if enough and copies and (fall := _find_folded_fall(before, after, policy.margin)):
        blocks.insert(0, wording.folded_fall(fall))
    risen = [each for each in changes if each.guarded and _has_risen(each, policy.allowance(each))]
    blocks[:0] = [wording.count_rose(each, policy.allowance(each)) for each in risen]
    found.reasons = [*blocks, wording.pass_rate(rate, policy.margin, enough=enough), *notes]
    if enough and not blocks:
        found.decision = "ship"
    elif rate and not (broken or crashes or harms or found.too_many_left_out):
        # Nobody should be sent for more cases to show a gain in what lost, or is plainly small.
        if not (enough or policy.margin) and (rate.difference < 0 or is_negligible(rate)):
            return found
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


def _find_folded_fall(
    before: Sequence[Attempt], after: Sequence[Attempt], margin: float | None
) -> float | None:
    """A fall in the exam's own pass rate, which counting each question once would hide."""
    copies = match_keys({each.case.id: each.case.grading_key for each in before})
    fall = -fmean(Pairs.of(Metric(), before, after, copies).differences)
    return fall if fall > (margin or 0) + TINY else None


def _has_risen(count: MetricChange, tolerance: float) -> bool:
    return count.change.interval[1] > tolerance if tolerance else count.change.difference > 0


def _explain_rejection(worse: Sequence[MetricChange], found: Decision) -> Iterator[str]:
    """A figure that only repeats another is not told."""
    by_pass_rate = {each.judge for each in worse if each.kind == "pass_rate"}
    for each in worse:
        if each.judge is None:
            if all(found.judges[label].audit for label in by_pass_rate if label):
                yield wording.pass_rate_worse(each.change)
        elif each.guarded:
            yield wording.count_worse(each)
        elif each.kind == "pass_rate" or each.judge not in by_pass_rate:
            yield wording.judge_worse(each, audit=found.judges[each.judge].audit)


def sum_up(label: str, changes: Sequence[MetricChange], audit: Collection[str]) -> JudgeChange:
    own = {each.kind: each.change for each in changes if each.judge == label}
    return JudgeChange(
        audit=label in audit,
        pass_rate=own.get("pass_rate"),
        score=own.get("score"),
        guarded={n.name: n.change for n in changes if n.judge == label and n.guarded},
    )
