"""Routes every tool call that is made during an attempt through that attempt's handler.

ADK's plugins and callbacks cannot do this. They run before the agent's own guards and
confirmations, and miss an `AgentTool` without plugins, a Runner that the agent starts itself, and
on some versions a workflow's tool node. Wrappers in the copied tree would miss every tool that is
made at run time, and show callbacks another object than the user's.

All of these do look up `tool.run_async`, so that look-up is hooked on `BaseTool`, for as long as a
run lasts or something that its attempts started is still going, and while an agent is loaded.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakSet

from google.adk.tools import BaseTool, FunctionTool, ToolContext

from evalkit.adk.models import attempt_context
from evalkit.adk.models.attempt_context import AttemptContext, ToolHandler
from evalkit.adk.tools import leftovers
from evalkit.adk.tools.adk_private import INVOKE
from evalkit.adk.tools.kinds import is_from_adk
from evalkit.adk.tools.stand_in import CheckingTool

_ON_A_THREAD = (
    "it was called on a thread that belongs to no attempt, so no stub or backend can answer it. "
    "Start the thread with asyncio.to_thread."
)
_PAST_THE_HOOK = (
    "its run_async was taken from its class, or kept from before the exam, so no stub or backend "
    "can answer it. Write tool.run_async(...) where the call is made."
)

_running: ContextVar[tuple[BaseTool, object] | None] = ContextVar("running_tool", default=None)
_lock = threading.RLock()
_holders: set[object] = set()
"""What needs the hook. The last to leave removes it."""
_runs: set["Interception"] = set()
_agents_threads: WeakSet[threading.Thread] = WeakSet()
"""Those that began as an agent was loaded or examined, and so may be its own."""


@dataclass(eq=False)
class Interception:
    """One run's."""

    attempts: set[ToolHandler] = field(default_factory=set)
    """Those under way."""
    thread: threading.Thread = field(default_factory=threading.current_thread)
    callers_threads: set[threading.Thread] = field(
        default_factory=lambda: set(threading.enumerate()).difference(_agents_threads)
    )

    def check_stray(self, tool: BaseTool, context: ToolContext | None) -> None:
        """For a call with no attempt's context, which a thread does not inherit."""
        if (thread := threading.current_thread()) is self.thread:
            return
        is_callers = thread in self.callers_threads and not leftovers.is_pool_thread()
        for attempt in list(self.attempts):
            if not is_callers or (context and attempt.owns(context)):
                attempt.check_stray(tool, _ON_A_THREAD)


@contextmanager
def intercepting() -> Iterator[Interception]:
    """For the length of a run, on its event loop."""
    run, loop, release = Interception(), asyncio.get_running_loop(), hold_hook()

    def release_when_idle(_: object = None) -> None:
        if left := leftovers.list_unfinished(loop, _is_an_attempts):
            left[0].add_done_callback(release_when_idle)
        else:
            release()

    _runs.add(run)
    try:
        with _noting_threads():
            yield run
    finally:
        _runs.remove(run)
        release_when_idle()


def hold_hook() -> Callable[[], None]:
    """Keeps tool calls intercepted until the function that it gives is called."""
    holder = object()

    def release() -> None:
        with _lock:
            _holders.remove(holder)
            if not _holders:
                del BaseTool.__getattribute__

    with _lock:
        if not _holders:
            BaseTool.__getattribute__ = _look_up  # type: ignore[method-assign, assignment]
        _holders.add(holder)
    return release


@contextmanager
def loading_agent() -> Iterator[None]:
    """So that a `tool.run_async` which the agent keeps for later is an intercepted one."""
    release = hold_hook()
    try:
        with _noting_threads():
            yield
    finally:
        release()


@contextmanager
def _noting_threads() -> Iterator[None]:
    """For a block in which an agent's code may start threads."""
    before = set(threading.enumerate())
    try:
        yield
    finally:
        _agents_threads.update(set(threading.enumerate()) - before)


def check_live(name: str) -> None:
    """For what acts without a tool call. Outside an attempt nothing may."""
    if not (handler := attempt_context.current().tools):
        raise RuntimeError(f"{name} was not run: its thread belongs to no attempt.")
    handler.check_live(name)


def _is_an_attempts(context: Context) -> bool:
    return any(isinstance(each, AttemptContext) and each.tools for each in context.values())


def _look_up(tool: BaseTool, name: str) -> Any:
    found = super(BaseTool, tool).__getattribute__(name)
    if name == INVOKE and isinstance(tool, FunctionTool) and not isinstance(tool, CheckingTool):
        return partial(_invoke, tool, found)
    if name != "run_async":
        return found

    async def run_async(*given: Any, **named: Any) -> Any:
        call = dict(zip(("args", "tool_context"), given, strict=False)) | named
        args, context = call.get("args") or {}, call.get("tool_context")

        async def body() -> Any:
            token = _running.set((tool, context))
            try:
                return await found(*given, **named)
            finally:
                _running.reset(token)

        if _is_inner_half(tool, context):
            return await body()
        if handler := attempt_context.current().tools:
            return await handler.handle(tool, args, context, body)
        for run in list(_runs):
            run.check_stray(tool, context)
        return await body()

    return run_async


def _invoke(
    tool: FunctionTool, invoke: Callable[..., Any], target: object, *given: Any, **named: Any
) -> Any:
    """The last step to a tool's function, at which a call that missed the hook can be refused."""
    outer, _ = _running.get() or (None, None)
    if target is tool.func and not (outer and outer.name == tool.name):
        if handler := attempt_context.current().tools:
            handler.check_stray(tool, _PAST_THE_HOOK)
        else:
            for run in list(_runs):
                run.check_stray(tool, None)
    return invoke(target, *given, **named)


def _is_inner_half(tool: BaseTool, context: object) -> bool:
    """Whether a tool that may run is handing the same call on to one that it wraps."""
    outer, its_context = _running.get() or (None, None)
    if outer is None or context is None or context is not its_context:
        return False
    adks_wrapper = is_from_adk(type(outer).run_async) and not isinstance(outer, FunctionTool)
    return adks_wrapper or outer.name == tool.name
