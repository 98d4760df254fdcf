"""An earlier run, opened for its result: the main exam and its attempts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evalkit._util.errors import BadInput
from evalkit.core.verdict import Attempt
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit.store.locate import locate
from evalkit.store.records import Exam


@dataclass(frozen=True)
class EarlierRun:
    folder: RunFolder
    history: History
    exam: Exam
    attempts: list[Attempt]

    @classmethod
    def open(cls, given: str | None, runs_dir: Path, key: str, task: str) -> Self:
        """The run that the config key `run` or `baseline` names, refused if it has no result."""
        if not given:
            raise BadInput(f"task={task} needs {key}=RUN: a run folder or an MLflow run id.")
        folder = locate(given, runs_dir, key)
        history, name = folder.history(), folder.manifest.name
        if folder.manifest.is_sweep:
            raise BadInput(f"{key} is the sweep {name!r}. Name one of its jobs, by its own folder.")
        if history.main is None or not (attempts := history.attempts(history.main)):
            raise BadInput(
                f"{key} ({name}) holds no finished attempt. Resume it, or name another run."
            )
        return cls(folder, history, history.main, attempts)
