"""The run's end of the line to the writer process.

MLflow takes seconds to import and tens of milliseconds a trace, so a second process reads the run
folder as it grows. An idle writer is kept for the next run, and leaves when this process does.
"""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from evalkit.config.settings import MlflowOptions
from evalkit.folder import RunFolder
from evalkit.tracking.link import tracking_uri

_idle: list[subprocess.Popen[str]] = []


class Feed:
    def __init__(self, writer: subprocess.Popen[str]) -> None:
        self._writer = writer
        self._opened = False

    @classmethod
    def start(cls, folder: RunFolder, options: MlflowOptions, runs_dir: Path) -> Feed | None:
        """Has MLflow follow the folder from now on. `None` where tracking is switched off."""
        if not options.enabled:
            return None
        warm_up()
        feed = cls(_idle.pop())
        order = {
            "folder": str(folder.path),
            "uri": tracking_uri(runs_dir),
            "runs_dir": str(runs_dir),
            "options": options.model_dump(),
            # A .env may have been loaded since the writer began.
            "environment": dict(os.environ),
        }
        feed._send(order)
        return feed

    def wait_until_open(self) -> None:
        """Returns once the run exists in MLflow, or is known not to."""
        if not self._opened:
            self._opened = True
            self._receive()

    def finish(self) -> str | None:
        """Waits until MLflow has everything. Returns what went wrong, if anything did."""
        self._send("finish")
        self.wait_until_open()
        problem = self._receive()
        _idle.append(self._writer)
        return problem

    def _send(self, message: object) -> None:
        assert self._writer.stdin
        with suppress(OSError):  # a writer that died is reported by `_receive`
            self._writer.stdin.write(json.dumps(message) + "\n")
            self._writer.stdin.flush()

    def _receive(self) -> str | None:
        assert self._writer.stdout
        line = self._writer.stdout.readline()
        return json.loads(line) if line else "its writer process stopped (EVALKIT_DEBUG=1 says why)"


def warm_up() -> None:
    """Starts a writer unless one is idle, so that it imports MLflow while we import ADK."""
    _idle[:] = [writer for writer in _idle if writer.poll() is None]
    if not _idle:
        writer = subprocess.Popen(
            [sys.executable, "-P", "-m", "evalkit.tracking.writer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("EVALKIT_DEBUG") else subprocess.DEVNULL,
            text=True,
            start_new_session=True,  # Ctrl-C is for the run; the writer then closes it in MLflow
        )
        _idle.append(writer)


@atexit.register
def _dismiss() -> None:
    for writer in _idle:
        writer.kill()
        with suppress(OSError):
            writer.communicate()
