"""What the runner tells of a run under way. It prints nothing itself."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from evalkit.store.folder import RunFolder
from evalkit.store.history import History


class Reporter(Protocol):
    def progress(self, title: str, total: int) -> AbstractContextManager[Callable[[], None]]:
        """Held while a batch of attempts runs. What it gives is called as each is stored."""

    def warn(self, text: str) -> None: ...

    def closed(
        self, folder: RunFolder, history: History, mlflow_problem: str | None, *, syncing: bool
    ) -> None:
        """The run has ended. `syncing` says that MLflow is still being written."""

    def describe_forced_end(self, folder: RunFolder, cause: str) -> str:
        """The last words of a process that is ended before its run has closed."""
