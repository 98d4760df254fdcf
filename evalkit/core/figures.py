"""The numbers read off an attempt, on which the gate and `task=compare` compare two exams."""

from collections import Counter
from collections.abc import Callable, Iterable

from evalkit.core.stats import passing
from evalkit.core.verdict import Attempt, Verdict

Figure = Callable[[Attempt], float | None]
"""`None` where the attempt has no such figure, as after an error or a skip."""


def passes(judge: str) -> Figure:
    return _of_judge(judge, passing)


def score(judge: str) -> Figure:
    return _of_judge(judge, lambda verdict: verdict.score)


def count(judge: str, name: str) -> Figure:
    return _of_judge(judge, lambda verdict: verdict.counts.get(name, 0))


def count_errors(attempts: Iterable[Attempt]) -> int:
    """How many a judge or an audit judge could give no verdict on."""
    return sum(any(v.status == "error" for v in each.every_verdict.values()) for each in attempts)


def error_causes(attempts: Iterable[Attempt]) -> Counter[str]:
    """Why they could give none. An attempt counts once, whatever the number of its judges."""
    return Counter(
        verdict.reasons[0][:300]
        for attempt in attempts
        for verdict in {v.status: v for v in attempt.every_verdict.values()}.values()
        if verdict.status == "error" and verdict.reasons
    )


def _of_judge(label: str, figure: Callable[[Verdict], float | None]) -> Figure:
    def of_attempt(attempt: Attempt) -> float | None:
        verdict = attempt.verdicts.get(label) or attempt.audit.get(label)
        return figure(verdict) if verdict and verdict.score is not None else None

    return of_attempt
