"""Runs plain functions on threads, so that they behave as they do on the event loop.

ADK's own pool (`RunConfig.tool_thread_pool_config`) does not fit. Older versions use it only in
live sessions, and a hung call keeps its thread, and the process, for ever.
"""

import asyncio
import contextvars
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

from evalkit._util.daemon_thread import DaemonThread
from evalkit._util.interrupts import GRACE
from evalkit._util.stopwatch import waiting
from evalkit.adk.tools.adk_private import run_plain_functions_with
from evalkit.adk.tools.blocking import LiveCall
from evalkit.adk.tools.interception import hold_hook

_UNSET = object()


class ToolThreads:
    def __init__(self, size: int, is_interrupted: Callable[[], bool]) -> None:
        self._loop = asyncio.get_running_loop()
        self._free = asyncio.Semaphore(size)
        self._idle: list[DaemonThread] = []
        self._is_interrupted = is_interrupted

    async def run(self, call: LiveCall, function: Callable[..., Any], args: dict[str, Any]) -> Any:
        if asyncio.get_running_loop() is not self._loop:  # the tool has a loop of its own
            return function(**args)
        context = contextvars.copy_context()
        async with AsyncExitStack() as held:
            call.queued = True
            with waiting():
                await held.enter_async_context(call.caller.turn)
                await held.enter_async_context(self._free)
            call.caller.check(call.call.name)
            if self._is_interrupted():
                raise asyncio.CancelledError
            call.queued = False
            result, error, ended = await self._run_on_thread(
                call, lambda: context.run(_capture, function, args)
            )
        call.watch.discard(time.monotonic() - ended)  # the loop was busy with other attempts
        for variable, value in context.items():  # a callback may read what the tool has set
            if variable.get(_UNSET) is not value:
                variable.set(value)
        if error:
            raise error
        return result

    def close(self) -> None:
        while self._idle:
            self._idle.pop().shutdown()

    async def _run_on_thread(self, call: LiveCall, job: Callable[[], Any]) -> Any:
        thread = self._idle.pop() if self._idle else DaemonThread("evalkit-tool")
        done = self._loop.run_in_executor(thread, job)
        try:
            return await asyncio.shield(done)
        except asyncio.CancelledError:
            # On the loop nothing cuts a plain function short, so it ends before its attempt does.
            if not call.expired:
                await asyncio.wait([done], timeout=GRACE if self._is_interrupted() else None)
            raise
        finally:
            if done.cancel():
                thread.submit(hold_hook())  # the function runs on, and may yet call a tool
                thread.shutdown()  # a new thread takes its place
            else:
                self._idle.append(thread)


def _capture(
    function: Callable[..., Any], args: dict[str, Any]
) -> tuple[Any, BaseException | None, float]:
    """The result or the error, and when it came. An asyncio future would refuse some errors."""
    try:
        with run_plain_functions_with(None):
            return function(**args), None, time.monotonic()
    except BaseException as error:
        return None, error, time.monotonic()
