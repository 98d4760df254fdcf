"""The Ray actor beside the driver, through which workers reach the driver's disk."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import BaseFileLock

from evalkit._util.errors import Exit
from evalkit.cli.cluster.files import Change, Files, list_project, list_visible, read_files
from evalkit.store.folder import RunFolder


@dataclass
class JobRecord:
    overrides: list[str]
    starts: int = 0
    """How many workers have taken the job up. Only the last of them is heeded."""
    folder: Path | None = None
    """Its run folder on the driver."""
    ended: tuple[Exit, dict[str, Any]] | None = None
    """Its exit code and report."""


class Collector:
    def __init__(self, project: Path, runs_dir: Path) -> None:
        self._project, self._runs_dir = project, runs_dir
        self._jobs: dict[int, JobRecord] = {}
        self._locks: dict[int, BaseFileLock] = {}
        self._closed = False

    def sees(self, path: Path) -> bool:
        return path.exists()

    def read_project(self) -> Files | None:
        """As it was for the first job that asked, so that all get the same. `None` if too large."""
        return self._project_files

    @cached_property
    def _project_files(self) -> Files | None:
        return read_files(self._project, list_project(self._project, self._runs_dir))

    def read_folder(self, folder: Path) -> Files:
        return read_files(folder, list_visible(folder), math.inf) or {}

    def begin(self, number: int, overrides: list[str]) -> JobRecord:
        record = self._jobs.setdefault(number, JobRecord(overrides))
        record.starts += 1
        return record

    def note_folder(self, number: int, start: int, folder: Path, *, mirrored: bool) -> None:
        self._find(number, start).folder = folder
        if mirrored and number not in self._locks:  # or `resume=` could run beside the worker
            folder.mkdir(parents=True, exist_ok=True)
            self._locks[number] = RunFolder(folder).lock()
            self._locks[number].acquire(blocking=False)

    def write(self, number: int, start: int, changes: list[Change]) -> None:
        self._find(number, start)
        for change in changes:
            change.apply()

    def end(self, number: int, start: int, code: Exit, report: dict[str, Any]) -> None:
        self._find(number, start).ended = code, report
        self.release(number)

    def release(self, number: int) -> None:
        if lock := self._locks.pop(number, None):
            lock.release()

    def close(self) -> list[JobRecord]:
        self._closed = True
        for number in list(self._locks):
            self.release(number)
        return [self._jobs[number] for number in sorted(self._jobs)]

    def _find(self, number: int, start: int) -> JobRecord:
        # Ray gives up on a node that is only cut off, and its worker may come back.
        if self._closed or self._jobs[number].starts != start:
            raise RuntimeError("the sweep has ended, or another worker has taken the job over")
        return self._jobs[number]
