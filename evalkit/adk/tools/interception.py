"""Routes every tool call that is made during an attempt through that attempt's handler.

ADK's plugins and callbacks cannot do this. They run before the agent's own guards and
confirmations, and miss an `AgentTool` without plugins, a Runner that the agent starts itself, and
on some versions a workflow's tool node. All of these do look up `tool.run_async`, so that look-up
is hooked on `BaseTool`. Outside an attempt it gives the tool's own method.
"""

import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any, Protocol

from google.adk.tools import BaseTool, FunctionTool, ToolContext

from evalkit.adk.tools.kinds import is_from_adk

Body = Callable[[], Awaitable[Any]]


class Handler(Protocol):
    async def handle(
        self, tool: BaseTool, args: dict[str, Any], context: ToolContext | None, body: Body
    ) -> Any:
        """Answers a call of this attempt's. Awaiting `body()` really runs the tool."""

    def check_stray(self, tool: BaseTool) -> None:
        """Raises unless the tool may run for a call that could be any attempt's."""

    def check_live(self, name: str) -> None:
        """Raises unless `tools.live` allows this, for which no stub can stand."""


_handler: ContextVar[Handler | None] = ContextVar("tool_handler", default=None)
_running: ContextVar[tuple[BaseTool, object] | None] = ContextVar("running_tool", default=None)
_threads: dict[Handler, int] = {}
"""The attempts under way, each with the thread of its event loop."""


@asynccontextmanager
async def intercept(handler: Handler) -> AsyncIterator[None]:
    # The hook is never removed, since a task that the agent started may outlive its attempt.
    if BaseTool.__getattribute__ is not _look_up:
        BaseTool.__getattribute__ = _look_up  # type: ignore[method-assign, assignment]
    token, _threads[handler] = _handler.set(handler), threading.get_ident()
    try:
        yield
    finally:
        del _threads[handler]
        _handler.reset(token)


def check_live(name: str) -> None:
    """For what acts without a tool call. Outside an attempt nothing may."""
    if not (handler := _handler.get()):
        raise RuntimeError(f"{name} was not run: its thread belongs to no attempt.")
    handler.check_live(name)


def _look_up(tool: BaseTool, name: str) -> Any:
    found = super(BaseTool, tool).__getattribute__(name)
    if name != "run_async" or not (_threads or _handler.get()):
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
        if handler := _handler.get():
            return await handler.handle(tool, args, context, body)
        # A thread that the agent starts does not inherit the context variable.
        for handler, thread in list(_threads.items()):
            if thread != threading.get_ident():
                handler.check_stray(tool)
        return await body()

    return run_async


def _is_inner_half(tool: BaseTool, context: object) -> bool:
    """Whether a tool that may run is handing the same call on to one that it wraps."""
    outer, its_context = _running.get() or (None, None)
    if outer is None or context is None or context is not its_context:
        return False
    adks_wrapper = is_from_adk(type(outer).run_async) and not isinstance(outer, FunctionTool)
    return adks_wrapper or outer.name == tool.name
