"""What a sweep keeps of each job, whose own folder may be on another machine."""

from pydantic import BaseModel

from evalkit.core.verdict import Status
from evalkit.stats.summary import JudgeSummary
from evalkit.store.records import NoteData


class JobSummary(BaseModel):
    """An entry of `jobs` in the JSON report. A job that made no run has no figures."""

    job: str
    exit_code: int
    simulated: bool = False
    passed: int | None = None
    failed: int | None = None
    error: int | None = None
    skipped: int | None = None
    pass_rate: float | None = None
    interval: tuple[float, float] | None = None
    score: float | None = None
    stopped: str | None = None
    run_dir: str | None = None
    gate: str | None = None
    run_id: str | None = None
    critical_failures: list[str] = []
    audit: dict[str, float] = {}
    """The pass rate by each audit judge."""


class SweepJob(NoteData):
    topic = "job"

    row: JobSummary
    judges: dict[str, JudgeSummary]
    cases: list[tuple[str, Status]]
    disputed: list[str] = []  # noqa: RUF012  (pydantic copies the defaults)
    """The cases with an attempt that passed, and that an audit judge failed."""
    gate_reasons: list[str] = []  # noqa: RUF012
