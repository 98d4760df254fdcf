"""A stored run, read for its result."""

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
class Side:
    folder: RunFolder
    history: History
    exam: Exam
    attempts: list[Attempt]

    @classmethod
    def open(cls, settings: Settings, key: str) -> Side:
        """The run that the config key `run` or `baseline` names."""
        if not (name := getattr(settings, key)):
            raise BadInput(f"task=compare needs {key}=RUN: a run folder or an MLflow run id.")
        folder = locate(name, settings.runs_dir, key)
        history = folder.history()
        exam = main_exam(history, key)
        return cls(folder, history, exam, history.attempts(exam))


def main_exam(history: History, key: str) -> Exam:
    """The exam that is the result of the run named by `key`, refused if it holds no attempt."""
    name = history.manifest.name
    if history.manifest.task == "sweep":
        raise BadInput(f"{key} is the sweep {name!r}. Name one of its jobs, by its own folder.")
    if history.main is None or not history.attempts(history.main):
        raise BadInput(f"{key} ({name}) holds no finished attempt. Resume it, or name another run.")
    return history.main
