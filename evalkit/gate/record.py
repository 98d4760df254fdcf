"""What the gate decided, and on which figures. It is the `gate` section of the JSON report."""
# ruff: noqa: RUF012  (pydantic copies the defaults)

from typing import ClassVar, Literal, Self

from pydantic import BaseModel

from evalkit._util.errors import Exit
from evalkit.stats.breakage import NewCrash
from evalkit.stats.paired import Difference
from evalkit.stats.usage_change import UsageChange
from evalkit.store.history import History
from evalkit.store.records import NoteData

Leak = Literal["question", "answer", "trained"]
"""Why a test case is no evidence: the candidate quotes its question or its own answer, or the
case has been one of `train` or `val`."""

Finding = Literal["better", "worse", "same", "too_few"]


class JudgeChange(BaseModel):
    """A figure is `None` where the judge graded no case on both sides."""

    audit: bool
    pass_rate: Difference | None
    score: Difference | None
    guarded: dict[str, Difference] = {}
    """By the name of the count, as means per case."""


class ModelChange(BaseModel):
    """The names of the models that answered for the agent on each side, or its addresses."""

    baseline: list[str]
    candidate: list[str]


class Harm(BaseModel):
    """A guarded count that rose on cases which are in no figure."""

    judge: str
    name: str
    change: Difference
    """Where the baseline has no verdict, it is taken to have done no harm."""


class OwnInstructions(NoteData):
    """What the agent's own instructions were when the gate ran, for `task=install` to check."""

    topic = "own_instructions"
    key: ClassVar[str] = "at the gate"
    """With a key, the note stays out of the reports."""

    digests: dict[str, str]
    """By the name of the agent."""


class Decision(NoteData):
    """Every difference is the candidate's figure minus the baseline's."""

    topic = "gate"

    decision: Literal["ship", "hold", "reject"]
    finding: Finding = "too_few"
    headline: str = ""
    """The finding as one sentence. It is also the first of the reasons.

    Earlier releases stored neither, so reports use `finding.read_decision`.
    """
    reasons: list[str]
    pass_rate: Difference | None
    """Its `rose` are the cases fixed, and its `fell` those broken."""
    judges: dict[str, JudgeChange] = {}
    usage: UsageChange | None = None
    models: ModelChange | None = None
    """Set where the baseline had a model of its own."""
    errors: int = 0
    """Attempts, on either side, that a judge or an audit judge could give no verdict on, and
    that another try may mend."""
    margin: float | None = None
    sequential: bool = False
    unseen: list[str] = []
    """The cases that a sequential gate stopped short of."""
    broken_critical: list[str] = []
    new_crashes: list[NewCrash] = []
    harms: list[Harm] = []
    left_out: dict[str, str] = {}
    """Cases with a permanent error on the baseline's side or on both, and that error."""
    too_many_left_out: bool = False
    counted_as_failed: dict[str, str] = {}
    """Likewise, on the candidate's side alone."""
    leaked: dict[str, Leak] = {}
    """The cases left out as no evidence. Any that can block are still run."""
    critical_outside: list[str] = []
    """The critical cases outside `test` that were run. They can break, but are in no figure."""
    forbidding_outside: list[str] = []
    """Likewise the others, on which only a guarded count can block."""
    cases_needed: int | None = None
    """About how many test cases would settle a `hold`, where more cases would."""
    consulted: int = 1
    """How many gates have looked at this test split, this one included if it did."""
    shown: int = 0
    """How many other runs have shown how some of its cases went."""
    worn_out: bool = False
    baseline_exam: str = ""
    candidate_exam: str = ""
    """The ids of the two exams. They are one where the candidate is the baseline."""

    @property
    def code(self) -> Exit:
        incomplete = self.errors or self.too_many_left_out or self.pass_rate is None
        return Exit.INCOMPLETE if incomplete else Exit.DONE

    @classmethod
    def of(cls, history: History) -> Self | None:
        """The decision on the run's candidate, if the gate came to one."""
        found, main = history.read(cls), history.main
        # A resumed loop may have found another winner since.
        return found if found and main and found.candidate_exam == main.id else None
