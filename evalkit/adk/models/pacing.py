"""How many calls go to one endpoint at once, and when."""

import asyncio
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evalkit._util.stopwatch import waiting
from evalkit.adk.models.faults import Fault
from evalkit.config.models import Limits

FIRST_WINDOW = 8


class Pacer:
    """A congestion window, as in TCP: it doubles until the provider pushes back, then creeps."""

    def __init__(self, limits: Limits, ceiling: int) -> None:
        self.limits = limits
        self.ceiling = ceiling
        self.window = float(min(FIRST_WINDOW, ceiling))
        self.has_answered = False
        self.given_up = 0
        """Calls that ran out of retries since the last answer."""
        self._resting = 0
        self._in_flight = 0
        self._freed = asyncio.Event()
        self._next_start = 0.0
        self._last_cut: float | None = None

    @property
    def capacity(self) -> int:
        """Attempts worth having in flight. A few that wait to retry do not hold up the rest."""
        return min(self.ceiling, int(self.window) + min(self._resting, FIRST_WINDOW))

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        while self._in_flight >= int(self.window):
            self._freed.clear()
            with waiting():
                await self._freed.wait()
        self._in_flight += 1
        try:
            while (early := self._next_start - time.monotonic()) > 0:
                with waiting():
                    await asyncio.sleep(early)
            if self.limits.rpm:
                self._next_start = time.monotonic() + 60 / self.limits.rpm
            yield
        finally:
            self._in_flight -= 1
            self._freed.set()

    def succeeded(self, started: float, seconds: float) -> None:
        self.has_answered, self.given_up = True, 0
        # A server that queues requests never says 429: it only gets slower.
        share_of_timeout = seconds / self.limits.timeout
        if share_of_timeout > 0.5:
            self._cut(started)
        elif share_of_timeout < 0.25:
            step = 1 if self._last_cut is None else 1 / self.window
            self.window = min(self.ceiling, self.window + step)

    def failed(self, started: float, fault: Fault) -> None:
        if fault.overloaded:
            self._cut(started)
        if fault.wait:
            self._next_start = max(self._next_start, time.monotonic() + fault.wait)

    async def rest(self, failures: int, fault: Fault) -> None:
        """Waits before the next try. Quotas are counted by the minute, so a 429 may wait longer."""
        longest = 30 if fault.overloaded else 8
        seconds = min(longest, 2.0 ** min(failures - 3, 5)) * random.uniform(0.5, 1)
        self._resting += 1
        try:
            with waiting():
                await asyncio.sleep(seconds)
        finally:
            self._resting -= 1

    def _cut(self, started: float) -> None:
        # Calls sent before the last cut report the same crowd, and must not halve it again.
        if self._last_cut is None or started > self._last_cut:
            self.window = max(1.0, self.window / 2)
            self._last_cut = time.monotonic()
