"""Finds the work that was started in some context, and is still going.

Python has no public way to ask this of a thread pool, nor before 3.12 of a task. tests/adk/tools
fails when these ways stop working.
"""

import asyncio
import gc
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextvars import Context
from typing import Any

_POOL = "concurrent.futures.thread"


def list_unfinished(
    loop: asyncio.AbstractEventLoop, is_wanted: Callable[[Context], bool]
) -> list[asyncio.Task[Any] | Future[Any]]:
    """The loop's tasks, and the jobs that `asyncio.to_thread` has given to any pool."""
    tasks = [(task, gc.get_referents(task)) for task in asyncio.all_tasks(loop)]
    jobs = [(job.future, [_find_context(job.fn)]) for job in _list_jobs().values()]
    return [
        work
        for work, held in [*tasks, *jobs]
        if not work.done() and any(isinstance(each, Context) and is_wanted(each) for each in held)
    ]


def is_pool_thread() -> bool:
    """Whether this thread is a `ThreadPoolExecutor`'s, and so works for whoever asks."""
    return threading.get_ident() in _list_jobs()


def _list_jobs() -> dict[int, Any]:
    return {thread: job for thread, top in sys._current_frames().items() for job in _find_jobs(top)}


def _find_jobs(top: Any) -> Iterator[Any]:
    for frame, _ in traceback.walk_stack(top):
        if (frame.f_globals.get("__name__"), frame.f_code.co_qualname) == (_POOL, "_WorkItem.run"):
            yield from filter(None, [frame.f_locals.get("self")])


def _find_context(function: object) -> object:
    """Of `partial(context.run, ...)`."""
    return getattr(getattr(function, "func", function), "__self__", None)
