"""The run's client of the writer process.

MLflow takes seconds to import and tens of milliseconds a trace, so a second process reads the run
folder as it grows. `__main__` imports this before anything else, so it imports little itself.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalkit.config.settings import MlflowOptions
    from evalkit.store.folder import RunFolder

_idle: list[WriterClient] = []
"""Those that have imported MLflow, or begun to, and wait for a run."""
_sharing = False
_closed: list[subprocess.Popen[str]] = []
"""The processes that have yet to be reaped."""


def start_early() -> None:
    """Starts the writer of the command's first run, to import MLflow while we import ADK.

    Each import takes about 2 s of CPU. One after the other, 8 cases would miss their speed target.
    """
    _idle.append(WriterClient())


def stop_unused() -> None:
    while _idle:
        _idle.pop().kill()


@contextmanager
def sharing() -> Iterator[None]:
    """Each run in the block hands its writer on to the next, which spares that one the import."""
    global _sharing
    _sharing = True
    try:
        yield
    finally:
        _sharing = False
        stop_unused()


class WriterClient:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.writer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("EVALKIT_DEBUG") else subprocess.DEVNULL,
            text=True,
            start_new_session=True,  # Ctrl-C is for the run; the writer then closes it in MLflow
        )
        self._answers: list[str | None] = []

    @classmethod
    def start(
        cls, folder: RunFolder, options: MlflowOptions, runs_dir: Path
    ) -> WriterClient | None:
        """Has MLflow follow the folder from now on. `None` where tracking is switched off."""
        if not options.enabled:
            return None
        client = _idle.pop() if _idle else cls()
        client.follow(folder, options, runs_dir)
        return client

    def follow(self, folder: RunFolder, options: MlflowOptions, runs_dir: Path) -> None:
        """One folder at a time, each up to `wait_for_upload`."""
        from evalkit.store.run_ref import tracking_uri

        self._answers = []
        request = {
            "folder": str(folder.path),
            "uri": tracking_uri(runs_dir),
            "runs_dir": str(runs_dir),
            "options": options.model_dump(),
            # A .env may have been loaded since the writer began.
            "environment": dict(os.environ),
        }
        self._send(request)

    def wait_until_open(self) -> None:
        """Returns once the run exists in MLflow, or is known not to."""
        if not self._answers:
            self._answers.append(self._receive())

    def wait_for_traces(self) -> None:
        """For when the results are all written. The run's `RunRef` then knows its traces."""
        self.wait_until_open()
        if len(self._answers) == 1:
            self._send("ended")
            self._answers.append(self._receive())

    def wait_for_upload(self) -> str | None:
        """For when the reports are written. Returns what went wrong, if anything did."""
        self.wait_for_traces()
        self._send("reported")
        return self._receive()

    def finish(self) -> str | None:
        """`wait_for_upload`, after which the process ends, unless it is shared."""
        problem = self.wait_for_upload()
        if _sharing and not problem:
            _idle.append(self)
        else:
            self.kill()
        return problem

    def detach(self) -> None:
        """Leaves the process to complete its upload by itself, and then to end."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        _closed[:] = [each for each in (*_closed, self._process) if each.poll() is None]

    def kill(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # a writer that died is reported by `_receive`
            self._process.stdin.write(json.dumps(message) + "\n")
            self._process.stdin.flush()

    def _receive(self) -> str | None:
        assert self._process.stdout
        line = self._process.stdout.readline()
        return json.loads(line) if line else "its writer process stopped (EVALKIT_DEBUG=1 says why)"
