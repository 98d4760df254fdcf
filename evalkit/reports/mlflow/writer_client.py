"""The run's client of the writer process.

MLflow takes seconds to import and tens of milliseconds a trace, so a second process reads the run
folder as it grows.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Self

from evalkit.config.settings import MlflowOptions
from evalkit.reports.mlflow import pool
from evalkit.store.folder import RunFolder
from evalkit.store.run_ref import tracking_uri


class WriterClient:
    def __init__(self, writer: pool.Writer) -> None:
        self._writer = writer
        self._answers: list[str | None] = []

    @classmethod
    def start(cls, folder: RunFolder, options: MlflowOptions, runs_dir: Path) -> Self | None:
        """Has MLflow follow the folder from now on. `None` where tracking is switched off."""
        if not options.enabled:
            return None
        client = cls(pool.take())
        request = {
            "folder": str(folder.path),
            "uri": tracking_uri(runs_dir),
            "runs_dir": str(runs_dir),
            "options": options.model_dump(),
            # A .env may have been loaded since the writer began.
            "environment": dict(os.environ),
        }
        client._send(request)
        return client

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

    def finish(self) -> str | None:
        """Waits until MLflow has everything. Returns what went wrong, if anything did."""
        self.wait_for_traces()
        self._send("reported")
        problem = self._receive()
        pool.give_back(self._writer)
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
