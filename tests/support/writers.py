"""Spares each tracked command in this process the seconds in which a writer imports MLflow.

`evaluate` and a command in a process of its own still start and end their own.
"""

import atexit
from unittest.mock import patch

from evalkit.mlflow import writer_client

_idle = []


def reusing():
    """`writer_client.sharing`, except that the idle writer outlives the command."""
    return patch.multiple(writer_client, _idle=_idle, _sharing=True)


@atexit.register
def stop_idle():
    while _idle:
        _idle.pop().kill()
