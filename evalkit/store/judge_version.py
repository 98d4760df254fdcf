"""The judges' version: the user's files that their verdicts depend on, as a run keeps it."""

from collections.abc import Collection
from pathlib import Path
from typing import Self

from pydantic import BaseModel


class JudgeVersion(BaseModel):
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
