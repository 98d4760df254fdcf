"""What a loop leaves in its run: every candidate, and how the loop ended."""
# ruff: noqa: RUF012  (pydantic copies the defaults)

from collections.abc import Sequence
from typing import Literal, get_args

from pydantic import BaseModel

from evalkit._util.phrases import counted
from evalkit.store.history import History
from evalkit.store.records import NoteData

WINNER = "winner"
"""The run's subfolder that holds an `AGENT.txt` for each rewritten agent."""

Futile = Literal["crashing", "unreachable"]
"""Why a loop stopped at its start. A resume would stop there too."""

_ENDINGS = {
    "passed": "nothing fails any more",
    "budget": "its budget was spent",
    "incomplete": "it was cut short",
    "crashing": "the agent crashes, which no instruction mends",
    "unreachable": "the text to rewrite never reaches a model",
}
"""For a run that keeps no explanation."""


class Candidate(NoteData):
    """A proposal and what became of it. Number 0 is the instruction that the loop began with."""

    topic = "candidate"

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
    """The loop's own."""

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
    audit_broken: dict[str, list[str]] = {}
    """For each audit judge, the cases that it passed for the parent and failed for this one."""

    def list_flips(self) -> list[tuple[str, str, list[str]]]:
        """Each is "fixed" or "broke", by which judges, and the cases. The audit's come first."""
        judges = " and ".join(self.judges)
        audit = [("broke", f"{label} (audit)", ids) for label, ids in self.audit_broken.items()]
        own = [("fixed", judges, self.fixed), ("broke", judges, self.broken)]
        return [each for each in (*audit, *own) if each[2]]


class CoachReply(NoteData):
    topic = "coach"

    request: str
    reply: str
    ended_by: str = ""
    """The provider's reason, such as `MAX_TOKENS`, if the model did not finish by itself."""


class Divergence(BaseModel):
    """A step at which the judges' score rose while an audit judge's fell."""

    candidate: int
    since: int
    """Its nearest kept ancestor."""
    judge: str
    """The audit judge."""
    proxy: tuple[float, float]
    """Before and after."""
    truth: tuple[float, float]

    def describe(self) -> str:
        return (
            "The judge may have been gamed: it prefers a rewrite that the audit finds worse. "
            f"From candidate {self.since} to {self.candidate}, the judge's score rose from "
            f"{self.proxy[0]:.2f} to {self.proxy[1]:.2f}, while {self.judge} (audit) fell from "
            f"{self.truth[0]:.2f} to {self.truth[1]:.2f}."
        )


class KeptEdit(BaseModel):
    """A sentence or line in which the winner differs from the user's text."""

    text: str
    """The text's name."""
    old: str
    new: str
    needed_by: list[str] | None
    """The cases found to do worse without it. `None` if it was not tried alone."""
    advised: bool = False
    """It seems to follow `loop.advice`, so it was never undone."""
    quotes: list[str] = []
    """The cases whose user's message it quotes."""


WhyUndone = Literal["idle", "untried", "unseen", "personal", "example", "invalid"]


class UndoneEdit(BaseModel):
    text: str
    old: str
    new: str
    why: WhyUndone


class Pruning(BaseModel):
    budget: int
    metric_calls: int
    undone: list[UndoneEdit]
    cases: int
    """Those of train and val that the winner ran on before it was pruned."""
    tried: int
    """How many of them the pruned text ran on."""
    passed_before: int
    passed: int
    """Of those tried."""


class LoopReport(NoteData):
    """The `loop` section of the JSON report."""

    topic = "loop"

    name: str
    metric_calls: int
    """The agent's attempts, with pruning's and without the gate's."""
    stopped: str
    """A word of the loop's own, such as `budget`, or `incomplete` if it was cut short."""
    explanation: str = ""
    """The same for people, to follow "The loop stopped because"."""
    winner: str | None = None
    """The text of the first rewritten agent's instruction. `None` if the loop was cut short."""
    winner_number: int | None = None
    """The candidate that was pruned to give the winner."""
    instructions: dict[str, str] = {}
    """The winner's text for each rewritten agent."""
    edits: list[KeptEdit] = []
    pruning: Pruning | None = None
    """`None` if the search found no winner but the start."""
    tried: int = 0
    """Proposals, refused ones included. Candidate 0 is none."""
    kept: int = 0
    refused: int = 0
    parting: Divergence | None = None
    left_out: dict[str, str] = {}
    """The cases that always end in an error, each with its cause."""

    def describe(self) -> str:
        """How it ended, and what it had done by then."""
        why = self.explanation or _ENDINGS.get(self.stopped)
        ending = f"The loop stopped because {why}." if why else f"The loop stopped: {self.stopped}."
        if why and self.stopped == "passed" and not self.tried:
            ending = f"There was nothing for the loop to improve: {why.replace(' any more', '')}."
        refused = f", refused {self.refused} as invalid" if self.refused else ""
        tried = f"It tried {counted(self.tried, 'rewrite')}{refused} and kept {self.kept}."
        ran = f"The agent made {counted(self.metric_calls, 'attempt')} before the gate."
        return " ".join([ending, tried, ran] if self.tried else [ending, ran])

    @property
    def was_futile(self) -> bool:
        return self.stopped in get_args(Futile)


def candidates(history: History) -> list[Candidate]:
    return sorted(history.read_all(Candidate), key=lambda each: each.number)


def find_divergence(lineage: Sequence[Candidate]) -> Divergence | None:
    """The first kept candidate that the judges scored higher, and an audit judge lower."""
    by_number = {each.number: each for each in lineage}
    for child in lineage:
        before = _kept_ancestor(child, by_number)
        if child.fate != "kept" or before is None or before.cases != child.cases:
            continue
        if child.score is None or before.score is None or child.score <= before.score + 1e-9:
            continue
        for judge, truth in child.audit.items():
            if truth < before.audit.get(judge, truth) - 1e-9:
                return Divergence(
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
