"""Keeps apart the calls in one process that would load different `.env` files.

A process has one environment, which an agent's tools, clients and child processes may read at any
moment. So calls that load the same files run together, and the others wait their turn.
"""

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from evalkit._util.errors import BadInput


@dataclass(eq=False)
class _Call:
    files: list[Path]
    thread: int = field(default_factory=threading.get_ident)
    ended: Future[None] = field(default_factory=Future)


_lock = threading.Lock()
_queue: list[_Call] = []
_held_up: ContextVar[tuple[_Call, ...]] = ContextVar("held_up", default=())
"""The calls that cannot end before the code in this context does."""


@asynccontextmanager
async def take_turn(files: list[Path]) -> AsyncIterator[None]:
    call = _Call(files)
    ahead = _join(call)
    token = _held_up.set((*_held_up.get(), call))
    try:
        for other in ahead:
            await asyncio.shield(asyncio.wrap_future(other.ended))
        yield
    finally:
        with _lock:
            _queue.remove(call)
        call.ended.set_result(None)
        _held_up.reset(token)


def note_blocked(thread: int) -> None:
    """Says that the calls on that thread's event loop stand still until this context ends."""
    _held_up.set(tuple(call for call in tuple(_queue) if call.thread == thread))


def _join(call: _Call) -> list[_Call]:
    """Queues the call, and gives those that it must wait for."""
    with _lock:
        held = [place for place, other in enumerate(_queue, 1) if other in _held_up.get()]
        place = max(held, default=len(_queue))
        ahead = [other for other in _queue[:place] if other.files != call.files]
        if held and ahead:
            raise BadInput(
                f"This evaluation ({_name(call)}) cannot run inside, or block the event loop of, "
                f"one with another environment ({_name(ahead[0])}). Start it after that one ends."
            )
        _queue.insert(place, call)
        return ahead


def _name(call: _Call) -> str:
    return " and ".join(map(str, call.files)) or "no .env"
