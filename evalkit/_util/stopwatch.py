"""Times a piece of work without the waits that evalkit itself imposes on it.

Stopwatches nest through a context variable: an attempt's holds those of its calls. One stands
still only while all those inside it do, so a wait beside a parallel branch at work takes nothing
off.
"""

from __future__ import annotations

import time
from contextvars import ContextVar
from math import inf
from typing import Self

_current: ContextVar[Stopwatch | None] = ContextVar("stopwatch", default=None)


class Stopwatch:
    def __init__(self, *, is_wait: bool = False) -> None:
        self.waited = 0.0
        """Seconds that were evalkit's."""
        self.blocked = 0.0
        """Seconds that may have been either's: the event loop was blocked as the work ended."""
        self._is_wait = is_wait
        self._outer = _current.get()
        self._inner: list[Stopwatch] = []
        self._started = time.monotonic()
        self._paused_at: float | None = None
        self._in_doubt = 0.0
        """Seconds of blocking since the event loop was last idle."""

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        if self._outer:
            self._outer._inner.append(self)
        self._update()
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
        for each in self._list_held_up() if self._in_doubt else ():
            each.blocked += self._in_doubt
        if self._outer:
            self._outer._inner.remove(self)
            self._outer._update()

    @property
    def seconds(self) -> float:
        """The work's own, so far."""
        now = self._paused_at or time.monotonic()
        return max(0, now - self._started - self.waited - self.blocked)

    def discard(self, last: float = inf) -> None:
        """Counts the time so far, or its `last` seconds, as a wait: say, a try that failed."""
        seconds, self._in_doubt = min(last, self.seconds), 0
        for each in self._list_held_up():
            each.waited += seconds

    def note_block(self, seconds: float) -> None:
        """Other work has just held the event loop."""
        if self._paused_at:
            return
        for each in self._inner:
            each.note_block(seconds)
        if self._inner:
            return
        if self._outer:  # a call, which went on meanwhile unless it was done
            self._in_doubt += seconds
        else:
            self.waited += seconds

    def note_idle(self) -> None:
        """The event loop has caught up, so a call that is still open did go on meanwhile."""
        self._in_doubt = 0
        for each in self._inner:
            each.note_idle()

    def _list_held_up(self) -> list[Stopwatch]:
        """This one, and those around it that have no other work under way."""
        outer = self._outer
        if not outer or outer._paused_at:
            return [self]
        alone = all(each is self or each._paused_at for each in outer._inner)
        return [self, *(outer._list_held_up() if alone else ())]

    def _update(self) -> None:
        paused = self._is_wait or (self._inner and all(each._paused_at for each in self._inner))
        if paused and not self._paused_at:
            self._paused_at = time.monotonic()
        elif self._paused_at and not paused:
            self.waited += time.monotonic() - self._paused_at
            self._paused_at = None
        if self._outer:
            self._outer._update()


def waiting() -> Stopwatch:
    """The time in this `with` block is evalkit's, and not that of the work around it."""
    return Stopwatch(is_wait=True)
