"""Runs synchronous code in a thread, and does its waiting for it in the calling task."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar, cast

T = TypeVar("T")


class _Abandoned(BaseException):
    """Unwinds the thread. It is no `Exception`, because gepa swallows those."""


class Bridge:
    """An error or a cancellation is raised in the task, where the thread cannot swallow it."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._jobs: asyncio.Queue[Callable[[], Awaitable[Any]] | None] = asyncio.Queue()
        self._results: SimpleQueue[object] = SimpleQueue()

    async def run(self, work: Callable[[], object]) -> None:
        thread = asyncio.create_task(asyncio.to_thread(self._work, work))
        try:
            while job := await self._jobs.get():
                self._results.put(await job())
        finally:
            self._results.put(_Abandoned)
            await thread

    def wait(self, job: Callable[[], Awaitable[T]]) -> T:
        """Called from the thread."""
        self._loop.call_soon_threadsafe(self._jobs.put_nowait, job)
        if (result := self._results.get()) is _Abandoned:
            raise _Abandoned
        return cast(T, result)

    def _work(self, work: Callable[[], object]) -> None:
        try:
            with suppress(_Abandoned):
                work()
        finally:
            self._loop.call_soon_threadsafe(self._jobs.put_nowait, None)
