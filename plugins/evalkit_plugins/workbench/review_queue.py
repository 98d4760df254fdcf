"""One run's answers in the order of review, with their labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self
from urllib.parse import quote

from evalkit._util.digest import digest
from evalkit.core.verdict import Attempt, Status
from evalkit_plugins.workbench.guard import NotFound
from evalkit_plugins.workbench.labels import Label, Labels
from evalkit_plugins.workbench.unsealed import UnsealedRun


@dataclass(frozen=True)
class ReviewQueue:
    """Places count from 1. No sealed case is in it, so no address can name one."""

    run: UnsealedRun
    answers: list[Attempt]
    labels: Labels

    @classmethod
    def of(cls, run: UnsealedRun) -> Self:
        """After the disputed ones comes a fixed shuffle, so that any stretch is a fair sample."""
        answers = [each for each in run.attempts if not each.transcript.error]
        answers.sort(key=lambda each: (not each.disputed, each.repeat, digest(each.case.id)))
        return cls(run, answers, Labels(run.folder))

    @property
    def address(self) -> str:
        return f"/review/{quote(self.run.name, safe='')}"

    def find(self, case: str, repeat: int) -> int:
        for place, each in enumerate(self.answers, start=1):
            if (each.case.id, each.repeat) == (case, repeat):
                return place
        raise NotFound("This run has no such answer to review.")

    def find_unlabelled(self, after: int, status: Status | None = None) -> int | None:
        for n in chain(range(after, len(self.answers)), range(after)):
            answer = self.answers[n]
            if status in (None, answer.status) and not self.labels.get(answer).label:
                return n + 1
        return None

    def list_reviewed(self) -> Iterator[tuple[int, Attempt, Label]]:
        """Each answer that has a mark or a note, with its place."""
        for place, each in enumerate(self.answers, start=1):
            if each in self.labels and ((label := self.labels.get(each)).label or label.note):
                yield place, each, label

    def list_marked(self) -> list[tuple[Attempt, Label]]:
        return [(each, label) for _, each, label in self.list_reviewed() if label.label]
