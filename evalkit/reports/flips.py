"""The cases that changed between two exams, by any judge, the audit included."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from evalkit.core.verdict import Attempt, Verdict
from evalkit.stats.paired import Difference
from evalkit.store.history import History
from evalkit.store.records import Exam


class JudgeFlips(NamedTuple):
    judge: str | None
    """`None` for the verdict of all the deciding judges together."""
    audit: bool
    change: Difference

    @property
    def source(self) -> str:
        return f"{self.judge} (audit)" if self.audit else self.judge or "the judges together"


@dataclass
class Flip:
    case: str
    broken: list[JudgeFlips] = field(default_factory=list)
    fixed: list[JudgeFlips] = field(default_factory=list)


class Side(NamedTuple):
    name: str
    history: History
    exam: Exam

    def list_attempts(self, case: str) -> list[Attempt]:
        found = (self.history.attempt(self.exam, case, n) for n in range(self.exam.repeats))
        return list(filter(None, found))


def with_overall(overall: Difference, judges: list[JudgeFlips]) -> list[JudgeFlips]:
    """A lone deciding judge stands for the overall verdict, unless its cases are others."""
    deciding = [(each.change.rose, each.change.fell) for each in judges if not each.audit]
    same = deciding == [(overall.rose, overall.fell)]
    return judges if same else [JudgeFlips(None, False, overall), *judges]


def list_flips(judges: Iterable[JudgeFlips]) -> list[Flip]:
    """What any judge found broken comes first, whatever the others found."""
    flips: dict[str, Flip] = {}
    for each in judges:
        for case in each.change.fell:
            flips.setdefault(case, Flip(case)).broken.append(each)
        for case in each.change.rose:
            flips.setdefault(case, Flip(case)).fixed.append(each)
    return sorted(flips.values(), key=lambda f: (not f.broken, all(j.audit for j in f.broken)))


def read_broken(flips: Iterable[Flip], after: Side) -> Iterator[Attempt]:
    """The later attempts at the broken cases, with the verdicts that broke and no others."""
    for flip in flips:
        judges = {each.judge for each in flip.broken}
        for attempt in after.list_attempts(flip.case) if judges else ():
            verdicts = attempt.verdicts if judges == {None} else _among(attempt.verdicts, judges)
            audit = _among(attempt.audit, judges)
            yield attempt.model_copy(update={"verdicts": verdicts, "audit": audit})


def _among(verdicts: Mapping[str, Verdict], judges: Container[str | None]) -> dict[str, Verdict]:
    return {label: verdict for label, verdict in verdicts.items() if label in judges}
