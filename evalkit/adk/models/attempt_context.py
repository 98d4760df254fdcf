"""What a model call needs to know of the attempt that makes it.

Agents are shared between concurrent attempts, so `with` puts this in a context variable.
"""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Self

from evalkit._util.errors import Halt, ProviderError
from evalkit._util.pii.stand_ins import StandIns
from evalkit.core.transcript import ModelCall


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

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)


_current: ContextVar[AttemptContext | None] = ContextVar("attempt", default=None)


def current() -> AttemptContext:
    return _current.get() or AttemptContext()
