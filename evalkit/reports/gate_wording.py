"""The gate's reasons, in words."""

from evalkit._util.phrases import counted, p_value, percent
from evalkit.core.paired import ALPHA, Difference


def pass_rate(rate: Difference | None, *, better: bool) -> str:
    if rate is None:
        return "No case was graded under both instructions."
    test = f"{rates(rate)} on {counted(rate.cases, 'case')}, {p_value(rate.p_higher)}"
    if better:
        return f"The pass rate is significantly better ({test})."
    return f"The pass rate is not significantly better ({test}; it takes {ALPHA} or less)."


def judge_worse(label: str, audit: bool, figure: str, change: Difference) -> str:
    moved = scores(change) if figure == "score" else rates(change)
    return (
        f"The {'audit ' if audit else ''}judge {label} is significantly worse "
        f"({figure} {moved}, {p_value(change.p_lower)})."
    )


def count_worse(label: str, name: str, count: Difference) -> str:
    return (
        f"{label} counts significantly more {spoken(name)} "
        f"({totals(count)}, {p_value(count.p_higher)})."
    )


def count_rose(label: str, name: str, count: Difference) -> str:
    return f"{label} counts more {spoken(name)} ({totals(count)}), which may not rise at all."


def errors(attempts: int) -> str:
    return f"{counted(attempts, 'attempt')} ended in error. Resume the run to finish."


def overused(consulted: int) -> str:
    return (
        f"This test split is overused: it has been consulted {consulted} times, and among so many "
        f"tries a rewrite that is no better ships by luck up to {1 - (1 - ALPHA) ** consulted:.0%} "
        "of the time. Replace it with new cases."
    )


def to_settle_gain(cases: int, gain: float) -> str:
    return f"About {cases:,} test cases would settle a gain of {round(gain * 100, 1):g} points."


def to_settle_rise(cases: int) -> str:
    return f"About {cases:,} test cases would settle whether that rise is real."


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
