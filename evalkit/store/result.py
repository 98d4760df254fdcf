"""A run's result in brief, kept beside its results so that later runs need not read those."""

from __future__ import annotations

from collections import Counter
from datetime import datetime

from pydantic import BaseModel, ValidationError

from evalkit._util.digest import digest
from evalkit.stats.summary import Summary
from evalkit.store.folder import RESULTS, RunFolder
from evalkit.store.history import History
from evalkit.store.records import Exam, JudgeVersion

SUMMARY = "summary.json"


class RunResult(BaseModel):
    """It derives from `results.jsonl`, so a file that is missing or out of date is no loss."""

    results_bytes: int
    folder: str
    name: str
    created: datetime
    split: str | None
    finished: bool
    summary: Summary
    cost: float | None
    currency: str | None = None
    setup: dict[str, str]
    """Hashes of the `cases`, `judges`, `model` and `instruction`."""
    outcomes: dict[str, tuple[str, int, int]]
    """For each graded case, a hash of its content, and how many attempts passed and failed."""
    questions: list[str]
    """Hashes of what its cases ask."""
    judges: JudgeVersion | None = None
    """Without the files' places."""

    def list_changes(self, before: RunResult) -> list[str]:
        """The keys of `setup` that differ. The judges do if one of their files does."""
        changed = {what for what, value in self.setup.items() if value != before.setup.get(what)}
        if (old := before.judges) and (new := self.judges):
            labels = old.files.keys() & new.files.keys()
            changed |= {"judges"} if old.list_changes(new, labels) else set()
        return [what for what in self.setup if what in changed]

    @property
    def is_whole(self) -> bool:
        """Whether it has a pass rate that can stand beside another run's."""
        return self.finished and self.summary.pass_rate is not None

    @classmethod
    def of(cls, folder: RunFolder, history: History, exam: Exam) -> RunResult:
        manifest, totals = history.manifest, history.totals(exam)
        counts = Counter((each.case, each.status) for each in totals.outlines)
        judges = history.judge_version
        return cls(
            results_bytes=measure_results(folder),
            folder=folder.path.name,
            name=manifest.name,
            created=manifest.created,
            split=exam.split,
            finished=bool(history.end) and counts.total() == len(exam.cases) * exam.repeats,
            summary=totals.summary,
            cost=history.total_usage.cost,
            currency=history.total_usage.currency,
            setup={
                "cases": exam.fingerprint,
                "judges": manifest.identity.get("judges", ""),
                "model": digest([each.name for each in manifest.models if each.role == "agent"]),
                "instruction": digest(exam.instructions),
            },
            outcomes={
                case: (content, counts[case, "passed"], counts[case, "failed"])
                for case, content in totals.contents.items()
            },
            judges=judges and JudgeVersion(files=judges.files),
            questions=sorted(set(totals.questions.values())),
        )

    @classmethod
    def read(cls, folder: RunFolder) -> RunResult | None:
        try:
            found = cls.model_validate_json((folder.path / SUMMARY).read_bytes())
        except (OSError, ValidationError):
            return None
        found.folder = folder.path.name  # it may have been renamed
        return found if found.results_bytes == measure_results(folder) else None

    def write(self, folder: RunFolder) -> None:
        folder.write(SUMMARY, self.model_dump_json() + "\n")


def measure_results(folder: RunFolder) -> int:
    path = folder.path / RESULTS
    return path.stat().st_size if path.exists() else 0
