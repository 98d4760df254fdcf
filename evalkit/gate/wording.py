"""The gate's reasons, in words. `task=compare` borrows some."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from evalkit._util.phrases import copies, counted, listed, p_value, percent, points, signed
from evalkit.gate.record import Decision, Harm, ModelChange
from evalkit.stats.bounds import ALPHA
from evalkit.stats.breakage import NewCrash
from evalkit.stats.paired import Difference, MetricChange

MOST_NAMED = 8

MEANINGS = {
    "ship": "The change can go ahead.",
    "hold": "Keep what you have for now.",
    "reject": "Keep what you have.",
}

_LEAKS = {
    "question": "the candidate's new text quotes the question",
    "answer": "the candidate's new text quotes an answer that no other case has",
    "trained": "the question is or has been in train or val, perhaps before an edit",
}


def pass_rate(rate: Difference | None, margin: float | None, *, enough: bool) -> str:
    if rate is None:
        return "No case was graded on both sides."
    if not rate.cases:
        return "No test case is left as evidence."
    seen = f"The pass rate went from {rates(rate)} on {counted(rate.cases, 'case')}"
    if margin:
        worst = points(rate.interval[0], apart_from=-margin)
        return f"{seen}, and is {no_worse(margin, shown=enough)} (at worst {worst})."
    if not rate.difference:
        return f"The pass rate stayed at {percent(rate.after)} on {counted(rate.cases, 'case')}."
    p = rate.p_higher if rate.difference > 0 else rate.p_lower
    if enough:
        return f"{seen}, {_beyond_chance(p)}."
    return f"{seen}, which could be chance ({p_value(p)})."


def no_worse(margin: float, *, shown: bool) -> str:
    return f"{'' if shown else 'not '}shown to be no worse by more than {size(margin)}"


def size(margin: float) -> str:
    return f"{100 * margin:g} point{'' if margin == 0.01 else 's'}"


def folded_fall(fall: float) -> str:
    return (
        f"The exam's own pass rate changed by {points(-fall)} points: the cases that broke share "
        "questions, and the gate's test counts each question once."
    )


def pass_rate_worse(rate: Difference) -> str:
    return f"The pass rate fell from {rates(rate)}, {_beyond_chance(rate.p_lower)}."


def judge_worse(worse: MetricChange, *, audit: bool) -> str:
    moved = scores(worse.change) if worse.kind == "score" else rates(worse.change)
    return (
        f"By the {'audit ' if audit else ''}judge {worse.judge}, the {spoken(worse.name)} fell "
        f"from {moved}, {_beyond_chance(worse.change.p_lower)}."
    )


def count_worse(count: MetricChange) -> str:
    return (
        f"By the judge {count.judge}, {spoken(count.name)} rose from {totals(count.change)}, "
        f"{_beyond_chance(count.change.p_higher)}."
    )


def _beyond_chance(p: float) -> str:
    return f"which is more than chance ({p_value(p)})"


def count_rose(count: MetricChange, tolerance: float) -> str:
    name, seen = spoken(count.name), totals(count.change)
    if not tolerance:
        return f"By the judge {count.judge}, {name} rose from {seen}, and they may not rise at all."
    return (
        f"{count.judge}'s {name} are not shown to rise by at most {tolerance:g} a case "
        f"({seen}, at worst {signed(count.change.interval[1], apart_from=tolerance)} a case)."
    )


def harm(found: Harm) -> str:
    return (
        f"By the judge {found.judge}, {spoken(found.name)} rose from {totals(found.change)} on "
        f"cases that are in no figure: {listed(found.change.rose, MOST_NAMED)}."
    )


def breakage(
    critical: Sequence[str], crashes: Sequence[NewCrash], quote: Callable[[str], str] = str
) -> Iterator[str]:
    """Broken critical cases and new crashes. `quote` makes a user's text safe to show."""

    def name(cases: Sequence[str]) -> str:
        return listed([quote(each) for each in cases], MOST_NAMED)

    if critical:
        yield f"{counted(len(critical), 'critical case')} broke: {name(critical)}."
    for crash in crashes[:MOST_NAMED]:
        kind = quote(crash.type) + (f" in {quote(crash.site)}" if crash.site else "")
        yield f"A crash that the baseline never showed: {kind}, on {name(crash.cases)}."
    if more := crashes[MOST_NAMED:]:
        yield f"The JSON report has {counted(len(more), 'more kind')} of new crash."


def errors(attempts: int) -> str:
    return f"{counted(attempts, 'attempt')} ended in error. Resume the run to finish."


def incomplete(decision: Decision) -> Iterator[str]:
    if decision.errors:
        yield errors(decision.errors)
    if decision.too_many_left_out:
        yield "More than a tenth of the cases were left out. Mend or remove them, and run again."


def notes(decision: Decision) -> Iterator[str]:
    """What was done with the cases, whatever the decision."""
    if decision.left_out:
        yield f"Left out, for an error that the baseline always meets: {_erred(decision.left_out)}"
    if decision.left_out.keys() & set(decision.broken_critical):
        yield "A critical case must pass where the baseline has no verdict on it."
    for leak, why in _LEAKS.items():
        if cases := [case for case, each in decision.leaked.items() if each == leak]:
            yield f"Left out, as {why}: {listed(cases, MOST_NAMED)}."
    if outside := decision.critical_outside:
        yield (
            f"Also checked, and in no figure: {counted(len(outside), 'critical case')} outside "
            f"test ({listed(outside, MOST_NAMED)})."
        )
    if outside := decision.forbidding_outside:
        yield (
            f"Also checked for harm, such as a forbidden call: {counted(len(outside), 'case')} "
            "outside test."
        )
    if failed := decision.counted_as_failed:
        yield f"Counted as failed, for an error that only the candidate meets: {_erred(failed)}"
    if decision.pass_rate and decision.pass_rate.folded:
        yield copies(decision.pass_rate.folded)


def _erred(causes: Mapping[str, str]) -> str:
    first, why = next(iter(causes.items()))
    named = f"{first}: " if len(causes) > 1 else ""
    return f"{listed(list(causes), MOST_NAMED)}. {named}{' '.join(why.split())}"


def stopped_early(seen: int, unseen: int) -> str:
    return (
        f"Stopped early, after {seen:,} of {seen + unseen:,} cases and every critical one. "
        f"No judge, guard or audit saw the other {unseen:,}."
    )


def models(change: ModelChange) -> str:
    baseline, candidate = map(", ".join, (change.baseline, change.candidate))
    return f"The baseline runs on {baseline}, and the candidate on {candidate}."


def overused(consulted: int) -> str:
    return (
        f"This test split is overused: it has been consulted {consulted} times, and among so many "
        f"tries a rewrite that is no better ships by luck up to {1 - (1 - ALPHA) ** consulted:.0%} "
        "of the time. Replace it with new cases."
    )


def shown(runs: int) -> str:
    return (
        f"{counted(runs, 'other run')} showed how test cases went. They are fair evidence only if "
        "the candidate was not written from that."
    )


def to_settle_gain(cases: int, gain: float, sequential: bool) -> str:
    size = f"{round(gain * 100, 1) or gain * 100:.3g} points"
    return f"{_about(cases, sequential)} would settle a gain of {size}."


def to_settle_allowance(unmet: MetricChange, cases: int, sequential: bool) -> str:
    return f"{_about(cases, sequential)} would settle whether {_within(unmet)}."


def beyond_allowance(unmet: MetricChange) -> str:
    return f"If these cases are typical, no number of them would show that {_within(unmet)}."


def to_mend(count: MetricChange) -> str:
    cases = listed(count.change.rose, MOST_NAMED)
    return f"More cases would not lift that. Mend the {spoken(count.name)} on {cases}."


def to_tolerate(count: MetricChange, tolerance: float) -> str:
    return (
        f"More cases would not lift that. If {spoken(count.name)} vary by chance and you can "
        f"accept up to {tolerance:g} more a case, set gate.tolerance.{count.name}={tolerance:g}, "
        "which an unchanged count usually meets on this many cases."
    )


def _about(cases: int, sequential: bool) -> str:
    return f"About {cases:,} test cases{', without gate.sequential,' if sequential else ''}"


def _within(unmet: MetricChange) -> str:
    if unmet.guarded:
        return f"{spoken(unmet.name)} are within the tolerance"
    return "the pass rate is within the margin"


def interval(rate: Difference, margin: float | None = None) -> str:
    """In points, as in "-4 to +12"."""
    low, high = rate.interval
    return f"{points(low, apart_from=-(margin or 0))} to {points(high)}"


def rates(change: Difference) -> str:
    return f"{percent(change.before)} to {percent(change.after)}"


def scores(change: Difference) -> str:
    return f"{change.before:.2f} to {change.after:.2f}"


def totals(count: Difference) -> str:
    """Over all the cases, for one attempt at each."""
    before, after = (round(mean * count.cases, 2) for mean in (count.before, count.after))
    return f"{before:g} to {after:g}"


def spoken(name: str) -> str:
    return name.replace("_", " ")
