"""Measures how long the event loop is blocked, so that a timeout need not count that time."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar

INTERVAL = 0.02
CLEAN_UP = 5
"""The most seconds that work gets to clean up after its timeout."""


class _Heartbeat:
    """A timer that repeats, and adds up how late it is."""

    def __init__(self) -> None:
        self._missed = 0.0
        self._schedule()

    def read_clock(self) -> float:
        return min(time.monotonic(), self._due) - self._missed

    def _schedule(self) -> None:
        self._due = time.monotonic() + 2 * INTERVAL  # any timer is a little late
        self.timer = asyncio.get_running_loop().call_later(INTERVAL, self._beat)

    def _beat(self) -> None:
        self._missed += max(0, time.monotonic() - self._due)
        self._schedule()

    def stop(self) -> None:
        self.timer.cancel()
        self._due = float("inf")  # a task may outlive the run, and its clock must go on


_current: ContextVar[_Heartbeat | None] = ContextVar("heartbeat", default=None)


@contextmanager
def beating() -> Iterator[None]:
    heartbeat = _Heartbeat()
    token = _current.set(heartbeat)
    try:
        yield
    finally:
        _current.reset(token)
        heartbeat.stop()


def start_clock() -> Callable[[], float]:
    """Gives the seconds from now in which the event loop was not blocked, under `beating`."""
    heartbeat = _current.get()
    read = heartbeat.read_clock if heartbeat else time.monotonic
    started = read()
    return lambda: read() - started


@asynccontextmanager
async def timeout(seconds: float, clock: Callable[[], float]) -> AsyncIterator[asyncio.Timeout]:
    """`asyncio.timeout`, by a clock that starts at zero and may stand still.

    Work whose clean-up hangs too is cancelled a second time.
    """
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    insisted = False
    timer: asyncio.TimerHandle

    def check() -> None:
        nonlocal timer
        if (left := seconds - clock()) > 0:
            timer = loop.call_later(max(left, INTERVAL), check)
        else:
            scope.reschedule(loop.time())
            timer = loop.call_later(min(seconds, CLEAN_UP), insist)

    def insist() -> None:
        nonlocal insisted
        insisted = task.cancel()

    async with asyncio.timeout(None) as scope:
        timer = loop.call_later(seconds, check)
        try:
            yield scope
        finally:
            timer.cancel()
            if insisted:
                task.uncancel()  # or the scope would take it for someone else's cancellation
