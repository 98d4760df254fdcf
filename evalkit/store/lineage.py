"""What a loop leaves in its run: every candidate, and how the loop ended."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

if TYPE_CHECKING:
    from evalkit.store.history import History

CANDIDATE = "candidate"
"""The topic of the notes that hold candidates, keyed by number."""
LOOP = "loop"
"""The topic of the keyless note that holds a `LoopReport`."""
WINNER = "winner"
"""The run's subfolder that holds an `AGENT.txt` for each rewritten agent."""


class Candidate(BaseModel):
    """A proposal and what became of it. Number 0 is the instruction that the loop began with."""

    number: int
    parent: int | None = None
    instructions: dict[str, str]
    """Those of the agents being rewritten, by name."""
    diff: str = ""
    """Unified, from the parent."""
    reasons: list[str] = []
    """The judges' reasons that prompted it."""
    fate: Literal["kept", "dropped", "refused"]
    """A refused candidate was never run, and has no scores."""
    why: str = ""
    remarks: list[str] = []
    """Such as what was trimmed from it."""

    exam: str | None = None
    """The id of the exam that holds its attempts."""
    split: str | None = None
    cases: list[str] = []
    """The cases of that exam that its scores are of. Compare only scores of the same cases."""
    score: float | None = None
    """The judges' mean, which the loop climbs."""
    pass_rate: float | None = None
    judges: dict[str, float] = {}
    """Mean scores by judge."""
    audit: dict[str, float] = {}
    counts: dict[str, int] = {}
    """The totals that judges and audit counted, as `checker/hungry_seats`."""
    fixed: list[str] = []
    """Cases that the parent failed and this one passed."""
    broken: list[str] = []


class Parting(BaseModel):
    """A step at which the judges' score rose while an audit judge's fell."""

    candidate: int
    since: int
    """Its nearest kept ancestor."""
    judge: str
    """The audit judge."""
    proxy: tuple[float, float]
    """Before and after."""
    truth: tuple[float, float]

    def __str__(self) -> str:
        return (
            f"Proxy and truth part at candidate {self.candidate}: since candidate {self.since} "
            f"the judges' score rose from {self.proxy[0]:.2f} to {self.proxy[1]:.2f}, while "
            f"{self.judge} (audit) fell from {self.truth[0]:.2f} to {self.truth[1]:.2f}."
        )


class LoopReport(BaseModel):
    """The `loop` section of the JSON report."""

    name: str
    metric_calls: int
    """The agent's attempts, without the gate's."""
    stopped: str
    """A word of the loop's own, such as `budget`, or `incomplete` if it was cut short."""
    winner: str | None = None
    """The text of the first rewritten agent's instruction. `None` if the loop was cut short."""
    winner_number: int | None = None
    instructions: dict[str, str] = {}
    """The winner's text for each rewritten agent."""
    tried: int = 0
    """Proposals, refused ones included. Candidate 0 is none."""
    kept: int = 0
    refused: int = 0
    parting: Parting | None = None


def candidates(history: History) -> list[Candidate]:
    found = map(Candidate.model_validate, history.notes(CANDIDATE).values())
    return sorted(found, key=lambda each: each.number)


def loop_report(history: History) -> LoopReport | None:
    section = history.sections.get(LOOP)
    return LoopReport.model_validate(section) if section else None


def parting(lineage: Sequence[Candidate]) -> Parting | None:
    """The first kept candidate that pleased the judges more, and the audit less."""
    by_number = {each.number: each for each in lineage}
    for child in lineage:
        before = _kept_ancestor(child, by_number)
        if child.fate != "kept" or before is None or before.cases != child.cases:
            continue
        if child.score is None or before.score is None or child.score <= before.score + 1e-9:
            continue
        for judge, truth in child.audit.items():
            if truth < before.audit.get(judge, truth) - 1e-9:
                return Parting(
                    candidate=child.number,
                    since=before.number,
                    judge=judge,
                    proxy=(before.score, child.score),
                    truth=(before.audit[judge], truth),
                )
    return None


def _kept_ancestor(child: Candidate, by_number: dict[int, Candidate]) -> Candidate | None:
    parent = None if child.parent is None else by_number.get(child.parent)
    return parent if parent is None or parent.fate == "kept" else _kept_ancestor(parent, by_number)
