"""What a run folder holds: its manifest, and the lines of its `results.jsonl`."""

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field, model_validator

from evalkit._util.errors import Exit
from evalkit._util.phrases import counted
from evalkit.core.usage import Role, Usage
from evalkit.core.verdict import Attempt
from evalkit.parts.task import SWEEP
from evalkit.stats.coverage import Roster
from evalkit.store.agent_version import AgentVersion
from evalkit.store.upgrade import upgrade_manifest

FORMAT = 1
CASE_FORMAT = 3

Instructions = dict[str, str]
"""Instructions by the name of their agent, and any other texts as `core.text_ids` names them."""

ExamRole = Literal["main", "compared", "working"]
"""`main` is the run's result, `compared` a child run in MLflow, and `working` only a step."""

BASELINE, CANDIDATE = "baseline", "candidate"
"""The names of two exams that one run sets against each other."""

FAILED_ONLY = "failed cases only"


class JudgeVersion(BaseModel):
    """The user's files that the judges' verdicts depend on."""

    files: dict[str, dict[str, str]] = {}
    """For each judge's label, digests by name."""
    on_disk: dict[Path, str] = {}
    """The same files by their place, which differs between checkouts."""

    def list_changes(self, now: Self, labels: Collection[str]) -> list[str]:
        """The names of the files that differ for these judges."""
        old, new = (
            {each for label in labels for each in side.files.get(label, {}).items()}
            for side in (self, now)
        )
        return sorted({name for name, _ in old ^ new})


class ModelInUse(BaseModel):
    role: Role
    name: str
    address: str = ""
    credentials: str = ""
    """Where they came from."""
    simulated: bool = False


class Manifest(BaseModel):
    """`run.json`: what was asked for, written before the first model call."""

    format: int = FORMAT
    id: str
    name: str
    task: str
    created: datetime
    config: dict[str, Any]
    overrides: list[str] = []
    models: list[ModelInUse] = []
    agent: str | None = None
    """The world's name for its own agent, else that of the user's app."""
    agent_version: AgentVersion | None = None
    """Of the agent that gave its answers. `None` if unknown."""
    roster: Roster | None = None
    """That agent's tools and agents, for an exam's coverage. `None` if unknown."""
    judge_version: JudgeVersion | None = None
    """As the run began. `History.judge_version` knows of later mends."""
    identity: dict[str, str] = {}
    """Hashes of what may not change when the run is resumed."""
    versions: dict[str, str] = {}
    commit: str | None = None
    sweep: str | None = None
    """The id of the sweep that this run is a job of."""
    job: str | None = None
    """What sets it apart from that sweep's other jobs, as in `seed=1`."""
    source: str | None = None
    """The id of the run whose transcripts this one judges."""
    case_format: int = CASE_FORMAT
    """How its cases were read and hashed, as `store.upgrade` explains."""
    guarded: dict[str, list[str]] | None = None
    """The counts that its judges guard, by their labels. `None` if unknown."""

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, stored: Any) -> Any:
        return upgrade_manifest(stored) if isinstance(stored, dict) else stored

    @property
    def is_sweep(self) -> bool:
        return self.task == SWEEP

    @property
    def is_loop(self) -> bool:
        return bool(self.config.get("loop"))

    @property
    def simulated(self) -> bool:
        return any(model.simulated for model in self.models)


class Exam(BaseModel):
    """Announces that some cases are run under some instructions. A run may hold many exams."""

    type: Literal["exam"] = "exam"
    id: str
    name: str
    role: ExamRole = "main"
    split: str | None = None
    instructions: Instructions = {}
    fingerprint: str
    cases: list[str]
    repeats: int = 1
    skipped: dict[str, list[str]] = {}
    """Cases that no judge can grade, and so are not run, with the reasons."""
    unchecked: dict[str, int] = {}
    """Each kind of expectation that no judge reads, with its number of cases."""

    @property
    def skipped_attempts(self) -> list[tuple[str, int]]:
        """The case id and repeat of each attempt that is therefore never made."""
        return [(case_id, n) for case_id in self.skipped for n in range(self.repeats)]


class AttemptRecord(BaseModel):
    """An attempt. A later line for the same exam, case and repeat replaces it."""

    type: Literal["result"] = "result"
    exam: str
    attempt: Attempt


class Spent(BaseModel):
    """Model usage since the previous such line."""

    type: Literal["spent"] = "spent"
    usage: dict[Role, Usage]


class Note(BaseModel):
    """What a loop or a task has to keep. A later note of the same topic and key replaces it.

    A note with no key is a section of the JSON report, under its topic.
    """

    type: Literal["note"] = "note"
    topic: str
    key: str = ""
    data: dict[str, Any]


class NoteData(BaseModel):
    """What the notes of one topic hold. `History.read` and `read_all` give it back."""

    topic: ClassVar[str]

    def to_note(self, key: str = "") -> Note:
        return Note(topic=self.topic, key=key, data=self.model_dump(mode="json"))


class MendedJudges(NoteData):
    """The judges' version from a resume on, where one that had given no verdict was edited."""

    topic = "judge_version"
    key: ClassVar[str] = "mended"

    version: JudgeVersion


class Start(BaseModel):
    """Work begins, or resumes."""

    type: Literal["start"] = "start"
    at: datetime


class End(BaseModel):
    type: Literal["end"] = "end"
    at: datetime
    code: Exit
    message: str = ""
    """Why the run stopped short, if it did."""


Record = Annotated[Exam | AttemptRecord | Spent | Note | Start | End, Field(discriminator="type")]


class Selection(NoteData):
    """That a run holds only part of an exam. It is the `selection` section of the JSON report."""

    topic = "selection"

    cases: int
    of: int
    """How many cases the whole exam has."""
    tags: list[str] | None = None
    failed_in: str | None = None
    """The name of the folder of the run in which the cases failed."""

    def describe(self) -> str:
        how = [f"are tagged {' or '.join(self.tags)}"] if self.tags else []
        how += [f"failed in {self.failed_in}"] if self.failed_in else []
        return (
            f"This run has {self.cases:,} of {counted(self.of, 'case')}: those that "
            f"{' and '.join(how)}. Its pass rate is not the whole exam's."
        )
