"""The attempt under way, for the model calls, tool calls and callbacks that are made in it.

Agents are shared between concurrent attempts, so `with` puts this in a context variable.
"""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

from google.adk.tools import BaseTool, ToolContext

from evalkit._util.errors import Halt, ProviderError
from evalkit._util.pii.stand_ins import StandIns
from evalkit.core.transcript import ModelCall, Transcript


class ToolHandler(Protocol):
    """Answers an attempt's tool calls."""

    async def handle(
        self,
        tool: BaseTool,
        args: dict[str, Any],
        context: ToolContext | None,
        body: Callable[[], Awaitable[Any]],
    ) -> Any:
        """Awaiting `body()` really runs the tool."""

    def owns(self, context: ToolContext) -> bool:
        """Whether this is the context of one of the attempt's calls or callbacks."""

    def check_stray(self, tool: BaseTool, why: str) -> None:
        """Raises unless the tool may run for a call that could be any attempt's."""

    def check_live(self, name: str) -> None:
        """Raises unless `tools.live` allows this, for which no stub can stand."""


class Recorder(Protocol):
    """Writes down what callbacks see of a turn, and its events do not show."""

    session_id: str

    def record_call(
        self, call_id: str | None, name: str, args: object, agent: str, *, nested: bool = False
    ) -> None: ...

    def record_result(
        self, call_id: str | None, result: object, *, nested: bool = False
    ) -> None: ...

    def record_raised(self, call_id: str | None) -> None: ...

    def record_unknown_tool(self, name: str, agent: str) -> None: ...


@dataclass
class AttemptContext:
    repeat: int = 0
    sample: int = 0
    fresh: bool = False
    """The cache may be neither read nor written."""
    again: bool = False
    """A judge could not use the replies that it had, so new ones replace them in the cache."""
    calls: list[ModelCall] = field(default_factory=list)
    stand_ins: StandIns = field(default_factory=StandIns)
    """The personal data that the cache may not hold."""
    failure: ProviderError | Halt | None = None
    """Kept here because ADK, or an agent's callback, may swallow the exception."""
    halted: Transcript | None = None
    """What the agent had done when a `Halt` ended the attempt."""
    tools: ToolHandler | None = None
    answerers: list[Callable[[Any, Any], Awaitable[Any]]] = field(default_factory=list)
    """Put in front of the run's for this attempt, before it starts. See `adk.tools.chain`."""
    recorder: Recorder | None = None
    """That of the turn being played."""
    on_send: Callable[[], None] = lambda: None
    """Called just before a message leaves for a remote agent."""

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)


_current: ContextVar[AttemptContext | None] = ContextVar("attempt", default=None)


def current() -> AttemptContext:
    return _current.get() or AttemptContext()
