"""What a model call needs to know of the attempt that makes it.

Agents are shared between concurrent attempts, so this travels in a context variable.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from evalkit._util.errors import Halt, ProviderError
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
    failure: ProviderError | Halt | None = None
    """Kept here because ADK, or an agent's callback, may swallow the exception."""


_current: ContextVar[AttemptContext | None] = ContextVar("sitting", default=None)


def current() -> AttemptContext:
    return _current.get() or AttemptContext()


@contextmanager
def activate(sitting: AttemptContext) -> Iterator[AttemptContext]:
    token = _current.set(sitting)
    try:
        yield sitting
    finally:
        _current.reset(token)
