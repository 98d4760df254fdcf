"""What judges say of an attempt, and the status that follows from it."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

from evalkit._util.errors import ErrorKind
from evalkit.core.alignment import CallRule
from evalkit.core.case import Case
from evalkit.core.changes import Change
from evalkit.core.transcript import Transcript

Status = Literal["passed", "failed", "error", "skipped"]

_WORST_FIRST: tuple[Status, ...] = ("error", "failed", "passed", "skipped")


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=_WORST_FIRST.index, default="skipped")


class Details(BaseModel, frozen=True):
    """What a report needs to know of a grade as data. The reasons are for people."""

    call_rule: CallRule | None = None
    expected_changes: list[Change] | None = None
    """What the backend should have undergone, in the form of a transcript's `changes`."""
    harms: tuple[str, ...] = ()
    """The reasons that tell of harm. A new one breaks a critical case that was failing already."""


class Grade(BaseModel):
    """A judge's answer. It has no status, because the core applies the threshold."""

    score: float = Field(ge=0, le=1)
    reasons: list[str] = []
    counts: dict[str, int] = {}
    """Such as `hungry_seats`. A key `hungry_seats/budget` is a part of that total."""
    details: Details = Details()


class Verdict(BaseModel):
    status: Status
    score: float | None = None
    """`None` for an error or a skip, which must never be read as 0."""
    reasons: list[str] = []
    counts: dict[str, int] = {}
    details: Details = Details()
    error_kind: ErrorKind | None = None
    """For an error, what is known of whether another try would mend it."""


class Attempt(BaseModel):
    """One run of one case, judged."""

    case: Case
    repeat: int = 0
    transcript: Transcript
    verdicts: dict[str, Verdict]
    audit: dict[str, Verdict] = {}
    """Recorded, and checked by the gate, but deciding nothing here."""

    @property
    def status(self) -> Status:
        return worst(verdict.status for verdict in self.verdicts.values())

    @property
    def disputed(self) -> bool:
        """One judge passed it and another failed it."""
        return {"passed", "failed"} <= {each.status for each in self.every_verdict.values()}

    @property
    def graded(self) -> bool:
        return self.status in ("passed", "failed")

    @property
    def score(self) -> float | None:
        """The judges' mean score, which loops climb."""
        scores = [v.score for v in self.verdicts.values() if v.score is not None]
        return sum(scores) / len(scores) if self.graded else None

    @property
    def every_verdict(self) -> dict[str, Verdict]:
        return self.verdicts | self.audit
