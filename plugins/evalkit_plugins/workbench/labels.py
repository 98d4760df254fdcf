"""A reviewer's labels of one run's answers, kept in its folder as `task=calibrate` reads them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.files import read_text, write_text
from evalkit.core.verdict import Attempt, Verdict
from evalkit.store.folder import RunFolder
from evalkit.tasks.calibrate.agreement import measure
from evalkit.tasks.calibrate.record import Agreement
from evalkit.tasks.calibrate.subjects import Subject
from evalkit.tasks.calibrate.truth import TRUTH
from evalkit_plugins.workbench.guard import Conflict

FILE = "labels.jsonl"

Mark = Literal["right", "wrong", ""]
"""Empty for an answer that has only a note."""


class Label(BaseModel, extra="allow"):
    id: str
    repeat: int = 0
    label: Mark = ""
    note: str = ""

    @property
    def version(self) -> str:
        return digest([self.label, self.note])


class Labels:
    def __init__(self, folder: RunFolder) -> None:
        self.path = folder.path / FILE
        self._found = _read(self.path)

    def __contains__(self, attempt: Attempt) -> bool:
        """Also once its label has been taken back."""
        return (attempt.case.id, attempt.repeat) in self._found

    def __iter__(self) -> Iterator[Label]:
        """Those with a mark or a note."""
        return (each for each in self._found.values() if each.label or each.note)

    def get(self, attempt: Attempt) -> Label:
        case, repeat = attempt.case.id, attempt.repeat
        return self._found.get((case, repeat)) or Label(id=case, repeat=repeat)

    def mark(self, attempt: Attempt, mark: Mark, seen: Mark) -> None:
        """`seen` is the mark that the reviewer's page showed."""
        with self._edit(attempt) as label:
            if label.label not in (seen, mark):
                raise Conflict(
                    f"Another tab has since marked this answer {label.label or 'as open'}, so your "
                    "mark is not saved. Your note is. Reload to see both."
                )
            label.label = mark

    def write_note(self, attempt: Attempt, note: str, seen: str) -> None:
        """`seen` is the note that was edited. What another tab has written since stays."""
        if note != seen:
            with self._edit(attempt) as label:
                label.note = _merge(seen, note, label.note)

    @contextmanager
    def _edit(self, attempt: Attempt) -> Iterator[Label]:
        with FileLock(self.path.with_name(".labels.lock")):
            self._found = _read(self.path)
            yield (label := self.get(attempt))
            self._found[label.id, label.repeat] = label
            write_text(self.path, spell_labels(self._found.values()))

    def measure_judges(self, attempts: Iterable[Attempt]) -> dict[str, Agreement]:
        """Each judge's stored verdicts against the labels, as `task=calibrate` reckons it."""
        labelled = [_with_truth(each, mark) for each in attempts if (mark := self.get(each).label)]
        names = dict.fromkeys(name for each in labelled for name in each.verdicts if name != TRUTH)
        return {
            name: measure(
                Subject(name, name, mark="", asks_a_model=False, is_checker=False),
                [each for each in labelled if name in each.verdicts],
                again=[],
                seed=0,
            )
            for name in names
        }


def has_labels(folder: RunFolder) -> bool:
    """Also where they cannot be read, so that the page which says why can be reached."""
    try:
        return any(Labels(folder))
    except BadInput:
        return True


def spell_labels(labels: Iterable[Label]) -> str:
    return "".join(json.dumps(each.model_dump()) + "\n" for each in labels)


def _merge(seen: str, mine: str, stored: str) -> str:
    """Loses neither side's words, and repeats none when a save arrives twice."""
    if stored == seen or stored in mine:
        return mine
    if mine in stored:
        return stored
    return stored.replace(seen, mine, 1) if seen and seen in stored else f"{stored}\n{mine}"


def _read(path: Path) -> dict[tuple[str, int], Label]:
    found = {}
    lines = read_text(path, "the labels").split("\n") if path.exists() else []
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                label = Label.model_validate_json(line)
                found[label.id, label.repeat] = label
        except ValidationError:
            raise BadInput(
                f'{path}, line {number}: expected {{"id": ..., "label": "right" or "wrong"}}. '
                "Mend that line or delete it."
            ) from None
    return found


def _with_truth(attempt: Attempt, mark: Mark) -> Attempt:
    right = mark == "right"
    truth = Verdict(status="passed" if right else "failed", score=float(right))
    return attempt.model_copy(update={"verdicts": attempt.every_verdict, "audit": {TRUTH: truth}})
