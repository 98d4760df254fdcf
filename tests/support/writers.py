"""Spares each tracked command in this process the seconds in which a writer imports MLflow.

`evaluate` and a command in a process of its own still start and end their own.
"""

import atexit
from contextlib import contextmanager
from unittest.mock import patch

from evalkit.mlflow import writer_client
from evalkit.mlflow.writer_client import WriterClient

_idle = []


@contextmanager
def reusing():
    """A writer whose upload went well takes the next run, as it does in `task=sync`."""

    def finish(writer):
        if problem := writer.wait_for_upload():
            writer.kill()
        else:
            _idle.append(writer)
        return problem

    with patch.object(writer_client, "_early", _idle), patch.object(WriterClient, "finish", finish):
        yield


@atexit.register
def stop_idle():
    while _idle:
        _idle.pop().kill()
