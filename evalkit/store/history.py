"""The lines of a run folder, folded into what they amount to. Attempts stay on disk."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any, TypeVar

from evalkit._util.redaction import redact
from evalkit.core.route import Team
from evalkit.core.usage import Role, Usage
from evalkit.core.verdict import Attempt
from evalkit.stats.outline import Outline
from evalkit.stats.totals import Totals
from evalkit.store.lines import PackedAttempts, Place
from evalkit.store.records import (
    AttemptRecord,
    End,
    Exam,
    JudgeVersion,
    Manifest,
    MendedJudges,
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
        self.derived: dict[str, Any] = {}
        """What reports have worked out from the lines so far. The next line empties it."""
        self._attempts: dict[str, dict[tuple[str, int], Place | Attempt]] = defaultdict(dict)
        self._totals: dict[str, tuple[Exam, Totals]] = {}
        self._notes: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)

    def add(self, line: Record, place: Place | None = None) -> None:
        """An attempt is kept in memory only if its line has no `place` in a file."""
        self.derived.clear()
        match line:
            case AttemptRecord(exam=exam, attempt=attempt):
                self._attempts[exam][attempt.case.id, attempt.repeat] = place or attempt
                self._totals.pop(exam, None)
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
    def judge_version(self) -> JudgeVersion | None:
        """That of the verdicts. `None` if unknown."""
        mended = self.read(MendedJudges, MendedJudges.key)
        return mended.version if mended else self.manifest.judge_version

    @property
    def total_usage(self) -> Usage:
        return sum(self.usage.values(), Usage())

    def holds(self, exam: Exam, case_id: str, repeat: int) -> bool:
        return self._find(exam, case_id, repeat) is not None

    def attempt(self, exam: Exam, case_id: str, repeat: int) -> Attempt | None:
        found = self._find(exam, case_id, repeat)
        return _load(found) if found else None

    def stream(self, exam: Exam | None) -> Iterator[Attempt]:
        """The exam's attempts so far, in the order of its cases, each read when its turn comes."""
        return map(_load, self._find_all(exam))

    def attempts(self, exam: Exam | None) -> list[Attempt]:
        """All of `stream` at once, at about 20 kB each."""
        return list(self.stream(exam))

    def expand(self, exam: Exam, outlines: Iterable[Outline]) -> Iterator[Attempt]:
        """The whole attempts behind some of those in `totals`."""
        return (_load(self._attempts[exam.id][each.case, each.repeat]) for each in outlines)

    def pack(self, exam: Exam | None) -> PackedAttempts:
        """For a history that was read from a run folder."""
        return PackedAttempts(each for each in self._find_all(exam) if isinstance(each, Place))

    def totals(self, exam: Exam | None) -> Totals:
        """Worked out once for all reports, so none may change them."""
        if exam is None:
            return Totals([])
        if exam.id not in self._totals or self._totals[exam.id][0] != exam:
            version, roster = self.manifest.agent_version, self.manifest.roster
            team = Team(version.texts if version else ())
            totals = Totals(self.stream(exam), len(exam.skipped_attempts), roster, team)
            self._totals[exam.id] = exam, totals
        return self._totals[exam.id][1]

    def read(self, kind: type[T], key: str = "") -> T | None:
        data = self._notes.get(kind.topic, {}).get(key)
        return None if data is None else kind.model_validate(data)

    def read_all(self, kind: type[T]) -> list[T]:
        """In the order first written."""
        return [kind.model_validate(data) for data in self._notes.get(kind.topic, {}).values()]

    def copy_notes(self, topic: str) -> dict[str, dict[str, Any]]:
        """By key, in the order first written."""
        return deepcopy(self._notes.get(topic, {}))

    @property
    def sections(self) -> dict[str, dict[str, Any]]:
        """The notes that have no key, by topic."""
        return {topic: notes[""] for topic, notes in self._notes.items() if "" in notes}

    def _find(self, exam: Exam, case_id: str, repeat: int) -> Place | Attempt | None:
        stored = self._attempts[exam.id]
        return stored.get((case_id, repeat)) or stored.get((redact(case_id), repeat))

    def _find_all(self, exam: Exam | None) -> Iterator[Place | Attempt]:
        if exam:
            found = (self._find(exam, case, n) for case in exam.cases for n in range(exam.repeats))
            yield from filter(None, found)


def _load(found: Place | Attempt) -> Attempt:
    return found.file.decode_attempt(found.read()) if isinstance(found, Place) else found
