"""Writer processes. An idle one is kept for the next run, and ends when this process does."""

import atexit
import os
import subprocess
import sys
from contextlib import suppress

Writer = subprocess.Popen[str]

_idle: list[Writer] = []


def warm_up() -> None:
    """Starts a writer unless one is idle, so that it imports MLflow while we do other things."""
    _idle[:] = [writer for writer in _idle if writer.poll() is None]
    if not _idle:
        _idle.append(_start())


def take() -> Writer:
    warm_up()
    return _idle.pop()


def give_back(writer: Writer) -> None:
    _idle.append(writer)


def _start() -> Writer:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "evalkit.reports.mlflow.writer"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=None if os.environ.get("EVALKIT_DEBUG") else subprocess.DEVNULL,
        text=True,
        start_new_session=True,  # Ctrl-C is for the run; the writer then closes it in MLflow
    )


@atexit.register
def _stop_idle() -> None:
    for writer in _idle:
        writer.kill()
        with suppress(OSError):
            writer.communicate()
