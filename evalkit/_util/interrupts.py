"""`asyncio.run`, with a Ctrl-C that also gets through code which blocks the event loop.

The handler of `asyncio.Runner` only cancels, so a tool in `time.sleep` or `requests.get` would
outlast the two seconds that one Ctrl-C is promised to take. A second Ctrl-C raises at once.
"""

import asyncio
import signal
import threading
import time
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

GRACE = 0.4
"""Seconds that work under way gets after Ctrl-C, to end by itself."""

_at_once = ContextVar("interrupt_at_once", default=False)


def run(work: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C cancels the work, and raises `KeyboardInterrupt` once that has ended."""
    ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    # With a factory, asyncio leaves the thread's current loop as the caller set it.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        loop.set_default_executor(pool := ThreadPoolExecutor(thread_name_prefix="evalkit"))
        main = loop.create_task(work)
        try:
            with _Handler(main) if ours else nullcontext():
                return loop.run_until_complete(main)
        finally:
            # The runner waits for its executor, in which a call that was given up may hang.
            pool.shutdown(wait=False)
            loop.set_default_executor(ThreadPoolExecutor())


@contextmanager
def at_once() -> Iterator[None]:
    """For slow synchronous work that has nothing to save: Ctrl-C raises in the middle of it."""
    token = _at_once.set(True)
    try:
        yield
    finally:
        _at_once.reset(token)


class _Handler:
    def __init__(self, main: asyncio.Task[Any]) -> None:
        self._main = main
        self._watcher: threading.Thread | None = None
        self._answered = threading.Event()
        self._over = False
        self._resent = False

    def __enter__(self) -> None:
        signal.signal(signal.SIGINT, self._handle)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._over = True
        self._answered.set()
        try:
            if self._watcher:
                self._watcher.join()  # or its signal could reach the caller
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if self._watcher and isinstance(error, asyncio.CancelledError):
            raise KeyboardInterrupt from None

    def _handle(self, *_: object) -> None:
        if self._resent:
            self._resent = False
            task = asyncio.current_task(self._main.get_loop())
            if task and task is not self._main:  # which is closing the run
                task.cancel()
                raise asyncio.CancelledError
        elif self._watcher or self._main.done() or _at_once.get():
            raise KeyboardInterrupt
        else:
            self._main.cancel()
            self._watcher = threading.Thread(target=self._watch, daemon=True)
            self._watcher.start()

    def _watch(self) -> None:
        """Signals again whenever the loop stands still, since only a signal ends a system call."""
        while True:
            self._answered.clear()
            if self._over:
                return
            self._main.get_loop().call_soon_threadsafe(self._answered.set)
            if self._answered.wait(GRACE):
                time.sleep(0.02)
            elif main_thread := threading.main_thread().ident:
                self._resent = True
                signal.pthread_kill(main_thread, signal.SIGINT)
