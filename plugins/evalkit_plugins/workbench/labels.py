"""A reviewer's labels of one run's answers, kept in its folder as `task=calibrate` reads them."""

import json
from collections.abc import Iterable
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

    def get(self, attempt: Attempt) -> Label:
        case, repeat = attempt.case.id, attempt.repeat
        return self._found.get((case, repeat)) or Label(id=case, repeat=repeat)

    def set(self, attempt: Attempt, mark: Mark, note: str, replaces: str) -> None:
        """`replaces` is the version of the label that the reviewer saw."""
        with FileLock(self.path.with_name(".labels.lock")):
            self._found = _read(self.path)
            old = self.get(attempt)
            new = old.model_copy(update={"label": mark, "note": note})
            if old.version not in (replaces, new.version):
                raise Conflict(
                    f"Another tab has since marked this answer {old.label or 'as open'}, so yours "
                    "is not saved. Reload to see it. Your note will still be here."
                )
            self._found[new.id, new.repeat] = new
            rows = (json.dumps(each.model_dump()) + "\n" for each in self._found.values())
            write_text(self.path, "".join(rows))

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
