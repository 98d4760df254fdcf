"""The lines of a run folder, folded into what they amount to."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeVar

from evalkit._util.redaction import redact
from evalkit.core.stats import Summary, summarise
from evalkit.core.usage import Role, Usage
from evalkit.core.verdict import Attempt
from evalkit.store.records import (
    AttemptRecord,
    End,
    Exam,
    Manifest,
    Note,
    NoteData,
    Record,
    Spent,
    Start,
)

T = TypeVar("T", bound=NoteData)


class History:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.exams: dict[str, Exam] = {}
        self.usage: dict[Role, Usage] = defaultdict(Usage)
        self.end: End | None = None
        """`None` while the run goes on, and after it was killed."""
        self._attempts: dict[str, dict[tuple[str, int], Attempt]] = defaultdict(dict)
        self._notes: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)

    def add(self, line: Record) -> None:
        match line:
            case AttemptRecord(exam=exam, attempt=attempt):
                self._attempts[exam][attempt.case.id, attempt.repeat] = attempt
            case Spent():
                for role, usage in line.usage.items():
                    self.usage[role] += usage
            case Exam():
                self.exams.pop(line.id, None)
                self.exams[line.id] = line
            case Note():
                self._notes[line.topic][line.key] = line.data
            case Start():
                self.end = None
            case End():
                self.end = line

    @property
    def main(self) -> Exam | None:
        """The exam that is the run's result."""
        return next((each for each in reversed(self.exams.values()) if each.role == "main"), None)

    @property
    def total_usage(self) -> Usage:
        return sum(self.usage.values(), Usage())

    def attempt(self, exam: Exam, case_id: str, repeat: int) -> Attempt | None:
        stored = self._attempts[exam.id]
        return stored.get((case_id, repeat)) or stored.get((redact(case_id), repeat))

    def attempts(self, exam: Exam | None) -> list[Attempt]:
        """The exam's attempts so far, in the order of its cases."""
        if exam is None:
            return []
        found = (self.attempt(exam, case, n) for case in exam.cases for n in range(exam.repeats))
        return [attempt for attempt in found if attempt]

    def read(self, kind: type[T], key: str = "") -> T | None:
        data = self._notes.get(kind.topic, {}).get(key)
        return None if data is None else kind.model_validate(data)

    def read_all(self, kind: type[T]) -> list[T]:
        """In the order first written."""
        return [kind.model_validate(data) for data in self._notes.get(kind.topic, {}).values()]

    @property
    def sections(self) -> dict[str, dict[str, Any]]:
        """The notes that have no key, by topic."""
        return {topic: notes[""] for topic, notes in self._notes.items() if "" in notes}


def summarise_exam(exam: Exam | None, attempts: Sequence[Attempt]) -> Summary:
    """Also counts the attempts that were never made, because every judge skips their case."""
    summary = summarise(attempts)
    if exam:
        summary.counts["skipped"] += len(exam.skipped_attempts)
    return summary
