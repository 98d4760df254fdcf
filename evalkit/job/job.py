"""What a task is given to work with. Its module is light, since every task imports it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit._util.errors import Exit
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.core.verdict import Attempt
from evalkit.job import selection
from evalkit.job.selection import build_world
from evalkit.parts.task import ExamResults
from evalkit.store.earlier import EarlierRun
from evalkit.store.outcome import Outcome


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    attempts: list[Attempt]
    """Those of its main exam: after a loop or a gate, the candidate's."""
    simulated: bool


@dataclass(frozen=True)
class Job:
    """One command, or one job of a sweep."""

    settings: Settings
    """The whole config. It is for the bundled tasks, and may change with any release."""
    agent: object = None
    """The agent object that `evaluate` was given, if any."""

    def get(self, key: str) -> Any:
        """The value of a root key that the task reads, such as `limits.calls`, as JSON data."""
        if not self.settings.task.part.accepts(key):
            raise LookupError(f"{key} is not in the `reads` of task={self.settings.task.name}")
        value: Any = self.settings.stored() | {"dry_run": self.settings.dry_run}
        for step in key.split("."):
            value = value[step]
        return value

    def cases(self) -> list[Case]:
        """The world's cases that `split`, `cases` and `tags` choose."""
        return selection.select(self.settings, build_world(self.settings))[0]

    def read_run(self, key: str = "run") -> StoredRun:
        """The run that `run=` or `baseline=` names."""
        run = EarlierRun.open(self.get(key), self.settings.runs_dir, key, self.settings.task.name)
        return StoredRun(run.folder.path, run.attempts, run.folder.manifest.simulated)

    async def examine(
        self,
        conclude: Callable[[ExamResults], Exit | None] | None = None,
        variants: Mapping[str, Sequence[Case]] | None = None,
    ) -> Outcome:
        """Makes a run: the agent answers the chosen cases, and the chosen judges grade it.

        `variants` are further exams, by name, which stay out of the run's own figures. `conclude`
        sees all the attempts before the reports are written. A dry run only says what would be run.
        """
        from evalkit.job.examining import examine

        return await examine(self.settings, self.agent, conclude, variants or {})
