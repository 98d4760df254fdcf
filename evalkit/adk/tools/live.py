"""Really runs a run's tool calls: each timed, within `tools.timeout`, and on a thread if asked."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any

from evalkit._util import heartbeat, shutdown
from evalkit._util.phrases import listed
from evalkit._util.stopwatch import Stopwatch
from evalkit.adk.models.attempt_context import ToolHandler
from evalkit.adk.tools import adk_private
from evalkit.adk.tools.blocking import Blocking, Caller, LiveCall
from evalkit.adk.tools.interception import Interception, intercepting
from evalkit.adk.tools.stand_in import Body
from evalkit.adk.tools.threads import ToolThreads
from evalkit.config.tools import ToolOptions
from evalkit.stats.latency import drop_doubtful


class LiveTools:
    """Made in the task whose cancellation interrupts the run."""

    def __init__(self, options: ToolOptions, interception: Interception) -> None:
        self._interception = interception
        task = asyncio.current_task()
        assert task
        self._main, self._earlier_cancels = task, task.cancelling()
        self._timeout = options.timeout
        self.blocking = Blocking(options.timeout)
        self._threads = None
        if options.threads:
            self._threads = ToolThreads(options.threads, self._is_interrupted)
        self._under_way: list[LiveCall] = []

    def close(self) -> None:
        self.blocking.close()
        if self._threads:
            self._threads.close()

    @contextmanager
    def serve(self, caller: Caller, handler: ToolHandler) -> Iterator[None]:
        """For the length of an attempt."""
        self.blocking.callers.add(caller)
        self._interception.attempts.add(handler)
        try:
            yield
        finally:
            self.blocking.callers.remove(caller)
            self._interception.attempts.remove(handler)

    async def run(self, call: LiveCall, body: Body) -> Any:
        """Notes in `call` how long the body took, and whether that was too long."""
        if asyncio.get_running_loop() is not self._main.get_loop():
            return await body()  # a part of another call, which has started a loop of its own
        await self.blocking.take_turn(call.call.name)
        if self._is_interrupted() and (task := asyncio.current_task()):
            task.cancel()  # the cancellation is on its way here, and no tool may start before it
            await asyncio.sleep(0)
        call.caller.check(call.call.name)
        self._under_way.append(call)
        try:
            return await self.run_timed(call, body)
        finally:
            if not self._is_interrupted():
                self._under_way.remove(call)

    def describe_cut_short(self) -> str:
        """After an interrupt. Empty where no call was under way."""
        if not (calls := [str(each) for each in self._under_way if not each.queued]):
            return ""
        return (
            f"Tool calls were under way, and may still take effect: {listed(calls, 10)}. "
            "Check before you resume, which runs unfinished cases again."
        )

    async def run_timed(self, call: LiveCall, body: Body) -> Any:
        """`run` at once, also after an interrupt."""

        async def run_body() -> Any:
            runner = self._threads and partial(self._threads.run, call)
            with adk_private.run_plain_functions_with(runner) if runner else nullcontext():
                return await body()

        def read_clock() -> float:
            """Neither a wait for a thread nor another call's blocking is this call's fault."""
            return min(watch.seconds, unblocked() + call.held)

        call.watch = watch = Stopwatch()
        unblocked = heartbeat.start_clock()
        try:
            with watch:
                async with heartbeat.timeout(self._timeout, read_clock) as call.timeout:
                    return await self.blocking.watch(call, run_body())
        finally:
            call.overdue = call.expired or call.held > self._timeout
            if call.expired:
                shutdown.note_abandoned()
            if not call.queued:
                call.call.seconds = drop_doubtful(round(watch.seconds, 3), watch.blocked)

    def _is_interrupted(self) -> bool:
        return self._main.cancelling() > self._earlier_cancels


_current: ContextVar[LiveTools] = ContextVar("live_tools")
current = _current.get


@contextmanager
def open_live_tools(options: ToolOptions) -> Iterator[LiveTools]:
    """For the length of a run, whose attempts find them through `current`."""
    with intercepting() as interception, heartbeat.beating():
        tools = LiveTools(options, interception)
        token = _current.set(tools)
        try:
            yield tools
        finally:
            _current.reset(token)
            tools.close()
