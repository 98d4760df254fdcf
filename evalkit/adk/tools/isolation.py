"""Finds out whether the instances of a backend share state.

They do if one instance's change is there when a new one starts. Starts are not simply compared,
since they may hold new ids and times. Sharing comes of how a table is made, so each kind of change
is tried only once.
"""

import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

from evalkit.core.changes import Change, Frozen, list_changes

_TRIES = 5
"""A random start may equal a change by chance, but not so often."""

_CLOCK = re.compile(r"\d\d:\d\d")


class Isolation:
    """What is known of one backend class in a run."""

    def __init__(self) -> None:
        self.leak: str | None = None
        """Once it is known, no instance can be trusted."""
        self.open: list[Any] = []
        """The instances in use, the oldest first."""
        self._tried: set[tuple[object, ...]] = set()

    def list_untried(self, changes: list[Change]) -> list[Change]:
        return [c for c in changes if _classify(c) not in self._tried and not _is_time(c)]

    async def find_leak(
        self, changes: list[Change], before: Frozen, read_start: Callable[[], Awaitable[Frozen]]
    ) -> str | None:
        """The path of a change that was made to `before`, and that new instances start with."""
        suspects = changes
        for _ in range(_TRIES):
            moved = list_changes(before, await read_start())
            if not (suspects := [c for c in suspects if c in moved]):
                self._tried.update(map(_classify, changes))
                return None
        return str(suspects[0]["path"])


def _classify(change: Change) -> tuple[object, ...]:
    """By its table and field, whichever the record."""
    steps = change["path"].split("/")[1:]
    return (*steps[:1], *steps[2:3], len(steps))


def _is_time(change: Change) -> bool:
    """A new instance that reads the clock gets the same value, and shares nothing."""
    value, now = change.get("value"), time.time()
    if isinstance(value, int | float):
        return any(now - 3600 < value // unit <= now for unit in (1, 1000) if value < 1e15)
    return isinstance(value, str) and bool(_CLOCK.search(value)) and time.strftime("%Y") in value
