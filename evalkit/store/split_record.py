"""How the cases were split when a run used `train` or `val`, so that none moves into `test`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.redaction import redact, redact_model
from evalkit.core.case import SPLITS, Case, Split
from evalkit.store.folder import RunFolder
from evalkit.store.locate import stored_runs
from evalkit.store.records import FORMAT

SPLIT_RECORD = "splits.json"


class Member(BaseModel):
    split: Split
    question: str
    words: str | None = None
    """What the user says, kept only where the run used this split."""
    id: str | None = None
    """A hash of its id, likewise."""


class SplitRecord(BaseModel):
    format: int = FORMAT
    loop: bool
    simulated: bool
    cases: list[Member]

    @classmethod
    def of(
        cls, folder: RunFolder, splits: Mapping[Split, Sequence[Case]], used: Collection[str]
    ) -> Self:
        members = (
            Member(
                split=split,
                question=case.question,
                words=mask_words(case) if split in used else None,
                id=hash_id(case) if split in used else None,
            )
            for split, cases in splits.items()
            for case in cases
        )
        return cls(
            loop=folder.manifest.is_loop, simulated=folder.manifest.simulated, cases=list(members)
        )

    @property
    def used(self) -> list[Member]:
        return [each for each in self.cases if each.words is not None]

    def write(self, folder: RunFolder) -> None:
        folder.write(SPLIT_RECORD, self.model_dump_json(exclude_none=True) + "\n")


def mask_words(case: Case) -> str:
    """Masked first, since a secret is not recognised without its capitals and punctuation."""
    return redact_model(case).words


def hash_id(case: Case) -> str:
    """An id that was made from the prompt may hold a secret, in a form that no mask finds."""
    return digest(redact(case.id))


def read_records(runs_dir: Path) -> Iterator[SplitRecord]:
    """Oldest first."""
    for folder in stored_runs(runs_dir):
        # Another run's damaged folder is no reason to stop this one.
        with suppress(BadInput, OSError, ValidationError):
            if (path := folder.path / SPLIT_RECORD).exists():
                yield SplitRecord.model_validate_json(path.read_bytes())
            elif folder.manifest.is_loop:
                yield _rebuild(folder)


def _rebuild(folder: RunFolder) -> SplitRecord:
    """From the attempts of a loop whose folder has no record."""
    history = folder.history()
    splits = {}
    for split in SPLITS:
        exams = (exam for exam in history.exams.values() if exam.split == split)
        cases = {each.case.id: each.case for exam in exams for each in history.stream(exam)}
        splits[split] = list(cases.values())
    return SplitRecord.of(folder, splits, ("train", "val"))
