"""Sees which tools block the event loop, keeps that from harming other attempts, and says so."""

import asyncio
import contextvars
import inspect
import threading
import time
import types
from collections import defaultdict
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from google.adk.tools import BaseTool, FunctionTool

from evalkit._util import terminal
from evalkit._util.phrases import listed
from evalkit._util.stopwatch import Stopwatch, waiting
from evalkit.core.alignment import signature
from evalkit.core.transcript import ToolCall

SHORTEST = 0.02
"""Seconds from which holding the loop counts as blocking it."""

PROBE, MOST_PROBES = 0.005, 50
"""The seconds of a timer that looks for an idle loop, and how often, as it may never be."""

LONG = 30
"""Seconds after which a tool that still holds the loop is named."""

NOTICE_SHARE, NOTICE_SECONDS = 0.25, 2
"""How much of a run must be blocked, with other attempts waiting, for the run to say so."""


@dataclass(eq=False)
class Caller:
    case_id: str
    watch: Stopwatch
    check: Callable[[str], None]
    """Raises if the attempt has been stopped, so that the tool of that name must not start."""
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Keeps its plain calls in order on threads, as they are on the event loop."""


@dataclass(eq=False)
class LiveCall:
    tool: BaseTool | None
    """`None` where it is the backend's code that runs."""
    call: ToolCall
    caller: Caller
    watch: Stopwatch = field(init=False)
    """Set as it starts."""
    queued: bool = False
    """It waits for a thread, and has done nothing yet."""
    held: float = 0
    """Seconds for which it has blocked the event loop."""
    timeout: asyncio.Timeout | None = None
    overdue: bool = False
    """Set as it ends: it was cut off at `tools.timeout`, or blocked the loop beyond that."""

    @property
    def expired(self) -> bool:
        return bool(self.timeout and self.timeout.expired())

    def __str__(self) -> str:
        return f"{signature(self.call)} in the case {self.caller.case_id!r}"


class Blocking:
    def __init__(self, timeout: float) -> None:
        self.callers: set[Caller] = set()
        """The attempts under way."""
        self._timeout = timeout
        self._started = time.monotonic()
        self._holder: tuple[LiveCall | None, float] = (None, 0)
        """The call whose code is running on the loop, and since when."""
        self._seconds: dict[str, float] = defaultdict(float)
        self._finished: set[str] = set()
        self._mends: dict[str, str] = {}
        self._caught_up = asyncio.Event()
        self._caught_up.set()
        self._probe: asyncio.TimerHandle | None = None
        self._turn = asyncio.Lock()
        self._closed = threading.Event()
        in_context = contextvars.copy_context().run  # in which `evaluate` silences the terminal
        threading.Thread(
            target=self._name_holders, name="evalkit-blocking", args=(in_context,), daemon=True
        ).start()

    def close(self) -> None:
        self._closed.set()

    async def take_turn(self, name: str) -> None:
        """After a block, lets the loop send and receive what is due before the next tool starts.

        Otherwise a reply would lie unread through a whole row of blocking calls. A tool that
        has proved quick does not wait, or a backend that is slow to start would hold up them all.
        """
        if name in self._finished and name not in self._seconds:
            return
        if self._turn.locked() or not self._caught_up.is_set():
            with waiting():
                async with self._turn:
                    await self._caught_up.wait()

    @types.coroutine
    def watch(self, call: LiveCall, body: Coroutine[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """`await body`, timing each stretch between its awaits. An `async def` can block too."""
        resume: Any = body.send
        value: object = None
        timed_out = False
        while True:
            outer = self._hand_to(call)
            try:
                awaited = resume(value)
            except StopIteration as done:
                self._finished.add(call.call.name)
                return done.value
            finally:
                self._hand_to(outer)
            try:
                resume, value = body.send, (yield awaited)
            except BaseException as error:
                if timed_out:  # and has had its chance to clean up
                    with suppress(RuntimeError):  # it catches everything, and is left behind
                        body.close()
                    raise
                resume, value, timed_out = body.throw, error, call.expired

    def describe(self) -> str:
        """Empty unless tools blocked a large share of the run."""
        blocked, whole = sum(self._seconds.values()), time.monotonic() - self._started
        if blocked < max(NOTICE_SECONDS, NOTICE_SHARE * whole):
            return ""
        names = sorted(self._seconds, key=lambda name: -self._seconds[name])
        return (
            f"Tools blocked the event loop for {blocked:,.0f} of {whole:,.0f} s "
            f"({listed(names, 5)}), so attempts took turns. {self._mends[names[0]]}"
        )

    def _hand_to(self, call: LiveCall | None) -> LiveCall | None:
        """Gives the call that held the loop until now, as a tool does that calls another."""
        (holder, since), now = self._holder, time.monotonic()
        self._holder = (call, now)
        if holder and now - since >= SHORTEST:
            holder.held += now - since
            if others := self.callers - {holder.caller}:
                self._caught_up.clear()
                self._look_for_idle(MOST_PROBES)
                self._seconds[holder.call.name] += now - since
                self._mends[holder.call.name] = _advise(holder.tool)
            for each in others:
                each.watch.note_block(now - since)
        return holder

    def _look_for_idle(self, probes: int) -> None:
        """The loop has caught up once a short timer is on time, and it has hardly worked since."""

        def check() -> None:
            late, work = time.monotonic() - asked - PROBE, time.thread_time() - worked
            if probes and (late > PROBE or work > PROBE / 10):
                self._look_for_idle(probes - 1)
                return
            self._caught_up.set()
            for each in self.callers:
                each.watch.note_idle()

        if self._probe:
            self._probe.cancel()
        asked, worked = time.monotonic(), time.thread_time()
        self._probe = asyncio.get_running_loop().call_later(PROBE, check)

    def _name_holders(self, in_context: Any) -> None:
        """On a thread, since nothing runs on the loop while it is held."""
        named: set[str | LiveCall] = set()
        while not self._closed.wait(min(1, self._timeout / 4)):
            call, since = self._holder
            if call is None or call in named:
                continue
            if (held := time.monotonic() - since) > self._timeout:
                named.add(call)
                # Even from `evaluate`, which could otherwise hang for ever without a word.
                terminal.warn(
                    f"{call} has outlasted tools.timeout ({self._timeout:g} s), but holds the "
                    f"event loop, so it cannot be ended and the exam waits for it. Ctrl-C stops "
                    f"the run. {_advise(call.tool)}"
                )
            elif held > LONG and call.call.name not in named:
                named.add(call.call.name)
                waits = f"{call} has held the event loop for {LONG} s, and the exam waits for it."
                in_context(terminal.warn, f"{waits} {_advise(call.tool)}")


def _advise(tool: BaseTool | None) -> str:
    if tool is None:
        return "Make the backend's slow methods async, and use asyncio.to_thread in them."
    function = tool.func if isinstance(tool, FunctionTool) else tool.run_async
    if any(map(inspect.iscoroutinefunction, (function, type(function).__call__))):
        return (
            f"{tool.name} is async, so tools.threads cannot move it: pass its blocking part to "
            "asyncio.to_thread."
        )
    return "If your tools are thread-safe, set tools.threads=32."
