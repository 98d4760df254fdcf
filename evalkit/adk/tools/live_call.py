"""A call that really runs, and the attempt that makes it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from google.adk.tools import BaseTool

from evalkit._util.stopwatch import Stopwatch
from evalkit.core.alignment import signature
from evalkit.core.transcript import ToolCall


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
    tool: BaseTool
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
