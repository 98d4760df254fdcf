"""The numbers read off an attempt, on which the gate and `task=compare` compare two exams."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from evalkit.core.verdict import Attempt
from evalkit.stats.summary import passing

Guarded = Mapping[str, Collection[str]]
"""The counts that may not rise, by the label of the judge that keeps them."""


class Metric(BaseModel):
    judge: str | None = None
    """`None` for the verdict of all the judges together."""
    kind: Literal["pass_rate", "score", "count"] = "pass_rate"
    name: str = "pass_rate"
    guarded: bool = False

    @property
    def direction(self) -> int:
        """1 where more is better, -1 where more is worse, and 0 where nobody has said."""
        return -int(self.guarded) if self.kind == "count" else 1

    def read(self, attempt: Attempt) -> float | None:
        """`None` where the attempt has no such figure, as after an error or a skip."""
        if self.judge is None:
            return passing(attempt)
        verdict = attempt.verdicts.get(self.judge) or attempt.audit.get(self.judge)
        if verdict is None or verdict.score is None:
            return None
        if self.kind == "count":
            return verdict.counts.get(self.name, 0)
        return verdict.score if self.kind == "score" else passing(verdict)


def list_metrics(attempts: Sequence[Attempt], guarded: Guarded) -> Iterator[Metric]:
    """The overall pass rate, and then each judge's pass rate, score and counts."""
    yield Metric()
    for judge in dict.fromkeys(label for each in attempts for label in each.every_verdict):
        yield Metric(judge=judge)
        yield Metric(judge=judge, kind="score", name="score")
        verdicts = filter(None, (each.every_verdict.get(judge) for each in attempts))
        totals = {name for each in verdicts for name in each.counts if "/" not in name}
        for name in sorted(totals.union(guards := guarded.get(judge, ()))):
            yield Metric(judge=judge, kind="count", name=name, guarded=name in guards)


def has_error(attempt: Attempt) -> bool:
    return any(verdict.status == "error" for verdict in attempt.every_verdict.values())


def count_errors(attempts: Iterable[Attempt]) -> int:
    """How many a judge or an audit judge could give no verdict on."""
    return sum(map(has_error, attempts))


def error_causes(attempts: Iterable[Attempt]) -> Counter[str]:
    """Why they could give none. An attempt counts once, whatever the number of its judges."""
    return Counter(
        verdict.reasons[0][:300]
        for attempt in attempts
        for verdict in {v.status: v for v in attempt.every_verdict.values()}.values()
        if verdict.status == "error" and verdict.reasons
    )
