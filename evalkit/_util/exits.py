"""Turns `sys.exit()` in the user's code into an ordinary exception.

Catching `SystemExit` is not enough. Raised inside an asyncio task, it stops the event loop before
whoever awaits the task can see it, and ADK runs every tool and agent in a task. No wrapper can
reach a task that the user's own code starts, and one missed exit would end the caller's program
with code 0. So the loop has another task factory while that code runs, and its own afterwards.
"""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from evalkit._util.errors import describe


class Exited(Exception):
    """Stands for its `cause`, which would have ended evalkit."""

    def __init__(self, cause: BaseException) -> None:
        super().__init__(describe(cause))
        self.cause = cause  # ADK's `ParallelAgent` clears `__cause__`


_exits: ContextVar[list[Exited]] = ContextVar("exits")


@contextmanager
def contain_exits() -> Iterator[list[Exited]]:
    """Raises `Exited` if the block, or a task that it started, tried to exit.

    It does so even where the exit was swallowed on its way up, as an `AgentTool` swallows its
    agent's exceptions, since the real process would have ended. Gives the exits so far.
    """
    exits: list[Exited] = []
    token = _exits.set(exits)
    try:
        with _tasks_wrapped():
            yield exits
    except SystemExit as error:
        raise Exited(error) from error
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) is None or task.cancelling():
            raise
        # Nobody cancelled us: the code awaited something of its own that it had cancelled.
        exits.append(Exited(error))
    except Exception:
        if not exits:
            raise
    finally:
        _exits.reset(token)
    if exits:
        raise exits[0]


def note_exit(error: SystemExit) -> Exited:
    """What to raise in its place. `contain_exits` then raises it too, even if it is swallowed."""
    exits = _exits.get([])
    exits.append(Exited(error))
    return exits[-1]


class _TaskFactory:
    """Wraps the tasks that start under `contain_exits`, and leaves the loop's others alone."""

    def __init__(self, previous: Any) -> None:
        self.previous = previous
        self.users = 0

    def __call__(
        self, loop: asyncio.AbstractEventLoop, coroutine: Any, /, **options: Any
    ) -> asyncio.Future[Any]:
        exits = _exits.get(None)
        work = coroutine if exits is None else _await_contained(coroutine, exits)
        task: asyncio.Task[Any] = (
            self.previous(loop, work, **options)
            if self.previous
            else asyncio.Task(work, loop=loop, **options)
        )
        if exits is not None:
            # Cancelled before its first step, the task would leave the coroutine never awaited.
            task.add_done_callback(lambda _: coroutine.close())
        return task


@contextmanager
def _tasks_wrapped() -> Iterator[None]:
    """The loop may be the caller's, so the last of the concurrent users restores its factory."""
    loop = asyncio.get_running_loop()
    found = loop.get_task_factory()
    factory = found if isinstance(found, _TaskFactory) else _TaskFactory(found)
    loop.set_task_factory(factory)
    factory.users += 1
    try:
        yield
    finally:
        factory.users -= 1
        if not factory.users and loop.get_task_factory() is factory:
            loop.set_task_factory(factory.previous)


async def _await_contained(coroutine: Coroutine[Any, Any, Any], exits: list[Exited]) -> Any:
    try:
        return await coroutine
    except SystemExit as error:
        exits.append(Exited(error))
        raise exits[-1] from error
