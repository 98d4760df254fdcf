"""The process that writes run folders to MLflow. `writer_client.py` is the other end.

It answers a request three times, with `null` or with what went wrong: when the run is open; when it
has been told that the results have ended, and has their traces; and when it has been told that the
reports are written, and has everything. If its parent dies, it goes on without being told.
"""

import gc
import json
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from evalkit._util import quiet, redaction
from evalkit._util.errors import BadInput, Halt, describe

ANSWERS = 3
POLL_SECONDS = 0.1


def main() -> None:
    # Standard output carries the answers, and MLflow prints links on it.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    quiet.stay_offline()
    quiet.hush()
    gc.disable()  # collecting during imports frees nothing, and costs a fifth of their time
    from evalkit.mlflow import mlflow_private

    mlflow_private.preload()
    gc.freeze()
    gc.enable()

    messages: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=_listen, args=(messages,), daemon=True).start()

    def answer(problem: str | None) -> None:
        try:
            answers.write(json.dumps(problem) + "\n")
        except BrokenPipeError:
            return  # the run was killed, which is all the more reason to close it

    while (message := messages.get()) is not None:
        if isinstance(message, dict):  # any other is for a run that has failed here
            _serve(message, messages, answer)
    os._exit(0)


def _listen(messages: queue.Queue[Any]) -> None:
    for line in sys.stdin:
        if line.endswith("\n"):
            messages.put(json.loads(line))
    for _ in range(ANSWERS):  # ends each wait of the run being followed, and then the process
        messages.put(None)


def _serve(
    request: dict[str, Any], messages: queue.Queue[Any], answer: Callable[[str | None], None]
) -> None:
    due = ANSWERS
    try:
        for _ in _follow(request, messages):
            answer(None)
            due -= 1
    except Exception as error:
        text = str(error) if isinstance(error, BadInput | Halt) else describe(error)
        for _ in range(due):
            answer(redaction.redact(" ".join(text.split()))[:300])


def _follow(request: dict[str, Any], messages: queue.Queue[Any]) -> Iterator[None]:
    """Yields whenever an answer is due."""
    import mlflow
    from evalkit.config.settings import MlflowOptions
    from evalkit.mlflow.store import Store
    from evalkit.mlflow.upload import MlflowSync
    from evalkit.store.folder import RunFolder

    os.environ.clear()
    os.environ.update(request["environment"])
    quiet.stay_offline()
    redaction.reread_environment()
    mlflow.set_tracking_uri(request["uri"])  # the prompt registry ignores its client's own
    folder, options = RunFolder(Path(request["folder"])), MlflowOptions(**request["options"])
    store = Store(request["uri"], Path(request["runs_dir"]), options.prompt_schema)
    with MlflowSync.open(store, folder, options) as sync:
        yield
        sync.catch_up()
        while not _receive(messages, POLL_SECONDS):
            sync.catch_up()
        sync.catch_up()
        sync.list_traces()
        yield
        sync.close()
        messages.get()
        sync.upload_folder()
    yield


def _receive(messages: queue.Queue[Any], timeout: float) -> bool:
    try:
        messages.get(timeout=timeout)
    except queue.Empty:
        return False
    return True


if __name__ == "__main__":
    main()
