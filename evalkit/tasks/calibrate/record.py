"""What a calibration keeps: the `calibration` section of its JSON report."""

from typing import Literal

from pydantic import BaseModel

from evalkit.store.records import NoteData

Against = Literal["checker", "labels"]

Finding = Literal["above_chance", "unproven", "chance", "unknown"]
"""`unproven` is a kappa above 0 whose interval is not. `unknown` lacks right or wrong answers."""


class Confusion(BaseModel):
    """Attempts, by what the truth says of the answer and what the judge did with it."""

    right_passed: int = 0
    right_failed: int = 0
    wrong_passed: int = 0
    wrong_failed: int = 0


class Steadiness(BaseModel):
    answers: int
    """Those that the judge graded more than once."""
    changed: int
    """Of these, the ones that it both passed and failed."""
    rate: float
    interval: tuple[float, float]


class Disagreement(BaseModel):
    id: str
    repeat: int
    kind: Literal["right_failed", "wrong_passed"]
    score: float
    response: str
    reasons: list[str]
    truth_reasons: list[str]


class Agreement(BaseModel):
    mark: str
    """A hash of the world, the judge, its options and its grader: what these figures hold for."""
    cases: int
    folded: int = 0
    """Further cases, which are copies of those."""
    confusion: Confusion
    left_out: dict[Literal["error", "skipped", "fault"], int]
    kappa: float | None
    interval: tuple[float, float] | None
    finding: Finding
    steadiness: Steadiness | None
    disagreements: list[Disagreement]
    """The worst, worst first."""


class Calibration(NoteData):
    topic = "calibration"

    against: Against
    simulated: bool
    judges: dict[str, Agreement]

    @property
    def truth(self) -> str:
        return "the world's checker" if self.against == "checker" else "your labels"
