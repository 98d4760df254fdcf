"""How the command's own process ends: on SIGTERM as on Ctrl-C, and by force if a call hangs.

Only the command line switches this on, so a program that calls `evaluate` is never ended.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from evalkit._util.errors import Exit

DEADLINE = 1.75
"""Seconds from Ctrl-C to the end of a run's process."""

_SHOW_CURSOR = "\x1b[?25h"

_open_runs: list[Callable[[], str]] = []
_abandoned = threading.Event()


@contextmanager
def under_deadline(last_words: Callable[[], str]) -> Iterator[None]:
    """Marks work that loses nothing if it is ended by force. `last_words` say how to go on."""
    _open_runs.append(last_words)
    try:
        yield
    finally:
        _open_runs.remove(last_words)


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # A shell starts background jobs deaf to SIGINT, and asyncio then leaves it so.
    interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    terminate = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, terminate or signal.SIG_DFL)
        signal.signal(signal.SIGINT, interrupt or signal.default_int_handler)


def note_abandoned() -> None:
    """A call was given up, and may have left a thread that never ends."""
    _abandoned.set()


def enforce_deadline() -> None:
    """Hears of signals on a thread, since no handler runs while C code holds the main one."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))
    threading.Thread(target=_await_interrupt, args=(reading,), daemon=True).start()


def leave(code: int) -> NoReturn:
    """`sys.exit`, which would wait for ever for a thread that an abandoned call has left."""
    if code == Exit.INTERRUPTED or _abandoned.is_set():
        threading.Thread(target=_stop_waiting, args=(code,), daemon=True).start()
    sys.exit(code)


def _await_interrupt(signals: int) -> None:
    while not (os.read(signals, 1)[0] in (signal.SIGINT, signal.SIGTERM) and _open_runs):
        pass
    time.sleep(DEADLINE)
    try:
        # Not through `sys.stderr` or the progress bar, whose locks the main thread may hold.
        cursor = _SHOW_CURSOR if os.isatty(2) else ""
        os.write(2, "".join([cursor, *(f"\n{words()}\n" for words in _open_runs)]).encode())
    finally:
        os._exit(Exit.INTERRUPTED)


def _stop_waiting(code: int) -> None:
    time.sleep(1)
    if any(each.is_alive() and not each.daemon for each in threading.enumerate()):
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        os._exit(code)
