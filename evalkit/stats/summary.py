"""What a set of attempts amounts to. The case is the unit: its repeats and copies are averaged."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import comb, sqrt
from statistics import NormalDist, fmean

from pydantic import BaseModel

from evalkit.core.verdict import Attempt, Status, Verdict
from evalkit.stats.copies import Copies, fold, match_keys
from evalkit.stats.outline import Outline

Z95 = NormalDist().inv_cdf(0.975)

_PASSING = {"passed": 1.0, "failed": 0.0}


class JudgeSummary(BaseModel):
    audit: bool
    score: float | None
    pass_rate: float | None
    interval: tuple[float, float] | None
    statuses: dict[Status, int]
    counts: dict[str, int]
    """Summed over attempts."""


class Summary(BaseModel):
    """Errors and skips are counted, and left out of every rate."""

    counts: dict[Status, int]
    graded_cases: int
    """Distinct ones."""
    folded: int = 0
    """Further graded cases, which are copies of those."""
    pass_rate: float | None
    interval: tuple[float, float] | None
    score: float | None
    pass_hat_k: dict[int, float]
    """The chance that k attempts at a case all pass."""
    judges: dict[str, JudgeSummary]


def summarise(attempts: Iterable[Attempt]) -> Summary:
    return summarise_outlines(list(map(Outline.of, attempts)))


def summarise_outlines(attempts: Sequence[Outline]) -> Summary:
    copies = match_keys({a.case: a.grading_key for a in attempts if a.grading_key})
    labels = dict.fromkeys(verdict.judge for each in attempts for verdict in each.verdicts)
    judges = {label: _summarise_judge(label, attempts, copies) for label in labels}
    score = _mean(fold(_average((each.case, each.score) for each in attempts), copies).values())
    graded = Counter(each.case for each in attempts if each.status in _PASSING)
    passed = Counter(each.case for each in attempts if each.status == "passed")
    rates = fold({case: passed[case] / n for case, n in graded.items()}, copies).values()
    most = max(graded.values(), default=0)
    return Summary(
        counts=_tally(each.status for each in attempts),
        graded_cases=len(rates),
        folded=len(graded) - len(rates),
        pass_rate=_mean(rates),
        interval=wilson(sum(rates), len(rates)),
        score=score,
        pass_hat_k={k: _pass_hat(k, passed, graded, copies) for k in range(1, most + 1)},
        judges=judges,
    )


def passing(judged: Attempt | Verdict | None) -> float | None:
    """1 for a pass, 0 for a failure, and `None` for anything that is neither."""
    return _PASSING.get(judged.status) if judged else None


def case_means(
    attempts: Iterable[Attempt], value: Callable[[Attempt], float | None]
) -> dict[str, float]:
    return _average((each.case.id, value(each)) for each in attempts)


def wilson(passes: float, cases: int) -> tuple[float, float] | None:
    """Wilson's 95% score interval (1927).

    Written out because averaged repeats make `passes` fractional, which SciPy's refuses. The
    binomial variance is the most that such averages can have, so the interval errs wide.
    """
    if cases == 0:
        return None
    centre = (passes + Z95**2 / 2) / (cases + Z95**2)
    half = Z95 * sqrt(passes * (cases - passes) / cases + Z95**2 / 4) / (cases + Z95**2)
    return max(0.0, centre - half), min(1.0, centre + half)


def _average(numbers: Iterable[tuple[str, float | None]]) -> dict[str, float]:
    sums: dict[str, float] = {}
    counts: Counter[str] = Counter()
    for case, number in numbers:
        if number is not None:
            sums[case] = sums.get(case, 0) + number
            counts[case] += 1
    for case, n in counts.items():
        sums[case] /= n
    return sums


def _summarise_judge(label: str, attempts: Sequence[Outline], copies: Copies) -> JudgeSummary:
    verdicts = [(each.case, v) for each in attempts for v in each.verdicts if v.judge == label]
    rates = fold(_average((case, _PASSING.get(v.status)) for case, v in verdicts), copies).values()
    scores = _average((case, each.score) for case, each in verdicts)
    counts: Counter[str] = Counter()
    for _, each in verdicts:
        counts.update(dict(each.counts))
    return JudgeSummary(
        audit=any(each.audit for _, each in verdicts),
        score=_mean(fold(scores, copies).values()),
        pass_rate=_mean(rates),
        interval=wilson(sum(rates), len(rates)),
        statuses=_tally(each.status for _, each in verdicts),
        counts=dict(sorted(counts.items())),
    )


def _pass_hat(k: int, passed: Counter[str], graded: Counter[str], copies: Copies) -> float:
    # A case that errors have left short of k attempts still counts once one of the rest has failed.
    known = {case: n for case, n in graded.items() if n >= k or passed[case] < n}
    chances = {case: comb(passed[case], k) / max(1, comb(n, k)) for case, n in known.items()}
    return fmean(fold(chances, copies).values())


def _tally(statuses: Iterable[Status]) -> dict[Status, int]:
    zero: dict[Status, int] = {"passed": 0, "failed": 0, "error": 0, "skipped": 0}
    return zero | Counter(statuses)


def _mean(numbers: Iterable[float]) -> float | None:
    found = list(numbers)
    return fmean(found) if found else None
