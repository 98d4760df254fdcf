"""An attempt without its texts: all that statistics need, in a few hundred bytes."""

from functools import lru_cache
from typing import NamedTuple, Self

from evalkit.core.verdict import Attempt, Status


class VerdictOutline(NamedTuple):
    judge: str
    audit: bool
    status: Status
    score: float | None
    counts: tuple[tuple[str, int], ...]


class Outline(NamedTuple):
    case: str
    repeat: int
    grading_key: str | None
    """`Case.grading_key`, or `None` where the case asks nothing."""
    tags: tuple[str, ...]
    critical: bool
    status: Status
    score: float | None
    disputed: bool
    verdicts: tuple[VerdictOutline, ...]

    @classmethod
    def of(cls, attempt: Attempt) -> Self:
        case = attempt.case
        verdicts = (
            VerdictOutline(
                judge, judge in attempt.audit, each.status, each.score, tuple(each.counts.items())
            )
            for judge, each in attempt.every_verdict.items()
        )
        return cls(
            case=case.id,
            repeat=attempt.repeat,
            grading_key=case.grading_key if case.turns or case.scenario else None,
            tags=tuple(case.tags),
            critical=case.critical,
            status=attempt.status,
            score=attempt.score,
            disputed=attempt.disputed,
            verdicts=_share(tuple(verdicts)),
        )

    @property
    def is_critical_failure(self) -> bool:
        return self.critical and self.status == "failed"


@lru_cache(maxsize=1024)
def _share(verdicts: tuple[VerdictOutline, ...]) -> tuple[VerdictOutline, ...]:
    """Most attempts get the same few scores, which are then in memory once."""
    return verdicts
