"""An earlier run, opened for its result: the main exam and its attempts."""

from __future__ import annotations

from dataclasses import dataclass

from evalkit.config.settings import Settings
from evalkit.errors import BadInput
from evalkit.folder import RunFolder
from evalkit.history import History
from evalkit.locate import locate
from evalkit.records import Exam
from evalkit.verdict import Attempt


@dataclass(frozen=True)
class EarlierRun:
    folder: RunFolder
    history: History
    exam: Exam
    attempts: list[Attempt]

    @classmethod
    def open(cls, settings: Settings, key: str) -> EarlierRun:
        """The run that the config key `run` or `baseline` names, refused if it has no result."""
        if not (given := getattr(settings, key)):
            raise BadInput(
                f"task={settings.task} needs {key}=RUN: a run folder or an MLflow run id."
            )
        folder = locate(given, settings.runs_dir, key)
        history, name = folder.history(), folder.manifest.name
        if folder.manifest.task == "sweep":
            raise BadInput(f"{key} is the sweep {name!r}. Name one of its jobs, by its own folder.")
        if history.main is None or not (attempts := history.attempts(history.main)):
            raise BadInput(
                f"{key} ({name}) holds no finished attempt. Resume it, or name another run."
            )
        return cls(folder, history, history.main, attempts)
