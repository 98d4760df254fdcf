"""Leaves the process that calls `evaluate` as it was."""

import logging
import os
import threading
import time
import warnings
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from pathlib import Path

from evalkit._util import process, quiet, terminal
from evalkit.adk.agents import importing
from evalkit.adk.models import credentials, dotenv_queue

_THREADS_END_WITHIN = 0.25
"""Seconds. A thread that a hung tool holds cannot be ended, and is left behind."""


@contextmanager
def _using_libraries() -> Iterator[None]:
    """They are kept offline, and the warning filters that they add on import are taken back."""
    unset = quiet.OFFLINE.keys() - os.environ.keys()
    filters, threads = list(warnings.filters), set(threading.enumerate())
    quiet.stay_offline()
    try:
        yield
    finally:
        for name in unset:
            if os.environ.get(name) == quiet.OFFLINE[name]:
                del os.environ[name]
        if warnings.filters != filters:
            warnings.resetwarnings()
            warnings.filters[:] = filters  # type: ignore[index]
        deadline = time.monotonic() + _THREADS_END_WITHIN
        for thread in set(threading.enumerate()) - threads - {threading.current_thread()}:
            if thread.name.startswith("evalkit"):
                thread.join(max(0, deadline - time.monotonic()))


@contextmanager
def _using_agents() -> Iterator[None]:
    with process.restoring(), _undoing_basic_config(), credentials.apart_from_earlier_dotenv():
        try:
            yield
        finally:
            importing.leave()


@contextmanager
def _undoing_basic_config() -> Iterator[None]:
    """Agents call `logging.basicConfig`, as does ADK's `logging.warning`. Only the first counts."""
    root = logging.getLogger()
    level, configured = root.level, bool(root.handlers)
    try:
        yield
    finally:
        if not configured:
            for handler in list(root.handlers):
                root.removeHandler(handler)
            root.setLevel(level)


libraries = process.Shared(_using_libraries)
_agents = process.Shared(_using_agents)


@asynccontextmanager
async def isolated(dotenvs: list[Path], *, caller_waits: bool) -> AsyncIterator[None]:
    """While the caller waits, any change is the evaluation's, even one that a tool makes."""
    async with dotenv_queue.take_turn(dotenvs):
        noting = process.noting_changes() if caller_waits else nullcontext()
        with process.evaluating(), _agents, noting:
            yield


@contextmanager
def silenced(*, verbose: bool) -> Iterator[None]:
    """Python prints a log record that finds no handler. The caller's own handlers still get it."""
    handler = logging.NullHandler()
    loggers = [logging.getLogger(name) for name in ("google_adk", "google_genai")]
    for logger in loggers:
        logger.addHandler(handler)
    try:
        with nullcontext() if verbose else terminal.silenced():
            yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
