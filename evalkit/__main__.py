"""The entry point of the process: what must be done before anything else is imported."""

import gc
import io
import re
import sys
from typing import NoReturn

from evalkit._util import garbage, quiet, shutdown
from evalkit._util.errors import Exit
from evalkit.mlflow import writer_client

_MAY_NOT_TRACK = re.compile(r"--|-h|task=(?!run|gate)|mlflow\.enabled=(?!true)", re.IGNORECASE)


def main() -> NoReturn:
    # A short run waits longest for MLflow's import, so that begins before the config is even read.
    if not any(map(_MAY_NOT_TRACK.match, sys.argv[1:])):
        writer_client.start_early()
    quiet.hush()
    shutdown.enforce_deadline()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    garbage.collect_rarely()
    try:
        from evalkit.cli.command import command

        code = command(sys.argv[1:])
    except KeyboardInterrupt:
        code = Exit.INTERRUPTED
    writer_client.stop_unused()
    gc.freeze()  # or Python would scan everything once more on its way out
    shutdown.leave(code)


if __name__ == "__main__":
    main()
