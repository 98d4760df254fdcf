"""Writes to a local file the rows that ADK's BigQuery Agent Analytics plugin would send.

Only ADK's public plugin callbacks are used. The tests compare the rows with the real plugin's.
"""

import json
import logging
import os
import time
import traceback
import uuid
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
from google.adk.models import LlmRequest, LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.tools import BaseTool, ToolContext
from google.genai import types

from evalkit._util.redaction import redact_data
from evalkit_plugins.deploy import cells

logger = logging.getLogger(__name__)

Context = InvocationContext | CallbackContext


@dataclass
class Span:
    parent: str | None
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:16])
    started: float = field(default_factory=time.monotonic)


@dataclass
class Trace:
    """One invocation."""

    id: str
    root_agent: str | None
    span: Span
    caller: dict[str, str]
    """The session and the invocation whose `AgentTool` started this one, if any did."""
    open: dict[tuple[str, str | None], Span] = field(default_factory=dict)


_calling: ContextVar[tuple[ToolContext, Trace, Span] | None] = ContextVar("calling", default=None)


class LocalRows(BasePlugin):
    def __init__(self, path: Path) -> None:
        super().__init__("evalkit_local_rows")
        self.path = path
        self._traces: dict[str, Trace] = {}

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> None:
        content = {"text_summary": cells.summary(user_message)}
        parts = cells.parts(user_message)
        self._write("USER_MESSAGE_RECEIVED", invocation_context, content, parts=parts)

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        self._write("INVOCATION_STARTING", invocation_context)

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        span = self._trace(invocation_context).span
        self._write("INVOCATION_COMPLETED", invocation_context, ended=span)
        del self._traces[invocation_context.invocation_id]

    async def on_run_error_callback(
        self, *, invocation_context: InvocationContext, error: Exception
    ) -> None:
        span = self._trace(invocation_context).span
        self._write("INVOCATION_ERROR", invocation_context, _trail(error), ended=span, error=error)
        del self._traces[invocation_context.invocation_id]

    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> None:
        context, author = invocation_context, event.author
        if event.partial:
            return
        if delta := event.actions.state_delta:
            self._write("STATE_DELTA", context, state_delta=delta)
        if event.error_code and event.node_info.path and not event.finish_reason:
            content = {"error_code": event.error_code}
            self._write("NODE_ERROR", context, content, error=event.error_message or "")
        if target := event.actions.transfer_to_agent:
            content = {"from_agent": author, "to_agent": target}
            self._write("AGENT_TRANSFER", context, content)
        parts = event.content.parts if event.content else None
        said = [part for part in parts or [] if part.text and not part.thought]
        if said and event.is_final_response() and not event.long_running_tool_ids:
            self._write(
                "AGENT_RESPONSE",
                context,
                {"response": cells.quoted(said)},
                source_event_id=event.id,
                source_event_author=author,
                source_event_branch=event.branch,
            )

    async def before_agent_callback(
        self, *, agent: BaseAgent, callback_context: CallbackContext
    ) -> None:
        text = getattr(agent, "instruction", None)
        span = self._open(callback_context, "agent", agent.name)
        content = text if text and isinstance(text, str) else None
        self._write("AGENT_STARTING", callback_context, content, span=span)

    async def after_agent_callback(
        self, *, agent: BaseAgent, callback_context: CallbackContext
    ) -> None:
        span = self._close(callback_context, "agent", agent.name)
        self._write("AGENT_COMPLETED", callback_context, ended=span)

    async def on_agent_error_callback(
        self, *, agent: BaseAgent, callback_context: CallbackContext, error: Exception
    ) -> None:
        span = self._close(callback_context, "agent", agent.name)
        self._write("AGENT_ERROR", callback_context, _trail(error), ended=span, error=error)

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        self._write(
            "LLM_REQUEST",
            callback_context,
            cells.request(llm_request),
            span=self._open(callback_context, "model", callback_context.agent_name),
            parts=[part for each in llm_request.contents for part in cells.parts(each)],
            model=llm_request.model,
        )

    async def after_model_callback(
        self, *, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> None:
        if llm_response.partial:
            return
        self._write(
            "LLM_RESPONSE",
            callback_context,
            cells.response(llm_response),
            ended=self._close(callback_context, "model", callback_context.agent_name),
            **llm_response.model_dump(
                include={"model_version", "usage_metadata", "finish_reason"}, exclude_none=True
            ),
        )

    async def on_model_error_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest, error: Exception
    ) -> None:
        span = self._close(callback_context, "model", callback_context.agent_name)
        self._write("LLM_ERROR", callback_context, ended=span, error=error)

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> None:
        span = self._open(tool_context, "tool", tool_context.function_call_id)
        _calling.set((tool_context, self._trace(tool_context), span))
        self._write("TOOL_STARTING", tool_context, cells.tool(tool, args=tool_args), span=span)

    async def after_tool_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        result: dict[str, Any],
    ) -> None:
        _calling.set(None)
        # A tool whose error was handled has had its row.
        if span := self._close(tool_context, "tool", tool_context.function_call_id):
            self._write("TOOL_COMPLETED", tool_context, cells.tool(tool, result=result), ended=span)

    async def on_tool_error_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        error: Exception,
    ) -> None:
        _calling.set(None)
        span = self._close(tool_context, "tool", tool_context.function_call_id)
        content = cells.tool(tool, args=tool_args)
        self._write("TOOL_ERROR", tool_context, content, ended=span, error=error)

    def _trace(self, context: Context) -> Trace:
        if context.invocation_id not in self._traces:
            trace = Trace(uuid.uuid4().hex, _agent_of(context), Span(None), {})
            if calling := _calling.get():
                tool, outer, span = calling
                trace.id, trace.span.parent = outer.id, span.id
                trace.caller = {
                    "parent_session_id": tool.session.id,
                    "parent_invocation_id": tool.invocation_id,
                }
            self._traces[context.invocation_id] = trace
        return self._traces[context.invocation_id]

    def _open(self, context: CallbackContext, kind: str, key: str | None) -> Span:
        trace = self._trace(context)
        parent = trace.open.get(("agent", context.agent_name), trace.span)
        trace.open[kind, key] = Span(parent.id)
        return trace.open[kind, key]

    def _close(self, context: CallbackContext, kind: str, key: str | None) -> Span | None:
        return self._trace(context).open.pop((kind, key), None)

    def _write(
        self,
        event_type: str,
        context: Context,
        content: object = None,
        *,
        span: Span | None = None,
        ended: Span | None = None,
        parts: list[dict[str, Any]] | None = None,
        error: Exception | str | None = None,
        **attributes: object,
    ) -> None:
        trace, session = self._trace(context), context.session
        span = span or ended or trace.span
        about = {"session_id": session.id, "app_name": session.app_name, "user_id": session.user_id}
        attributes |= {
            "adk": {"schema_version": "1", "app_name": session.app_name} | trace.caller,
            "root_agent_name": trace.root_agent,
            "session_metadata": about | ({"state": session.state} if session.state else {}),
        }
        row = {
            "timestamp": datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f UTC"),
            "event_id": uuid.uuid4().hex,
            "event_type": event_type,
            "agent": _agent_of(context),
            "user_id": session.user_id,
            "session_id": session.id,
            "invocation_id": context.invocation_id,
            "trace_id": trace.id,
            "span_id": span.id,
            "parent_span_id": span.parent,
            "content": content,
            "content_parts": parts or [],
            "attributes": attributes,
            "latency_ms": ended and {"total_ms": int((time.monotonic() - ended.started) * 1000)},
            "status": "OK" if error is None else "ERROR",
            "error_message": None if error is None else str(error),
            "is_truncated": False,
        }
        try:
            self._append(json.dumps(redact_data(cells.masked(row))) + "\n")
        except (OSError, ValueError) as problem:  # the user's answer matters more than its record
            logger.warning("Cannot record a row in %s: %s", self.path, problem)

    def _append(self, line: str) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # One unbuffered write, so that several servers can share the file.
        with open(self.path, "ab", buffering=0, opener=_privately) as file:
            file.write(line.encode())


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _agent_of(context: Context) -> str | None:
    if isinstance(context, InvocationContext):
        return context.agent.name if context.agent else None
    return context.agent_name


def _trail(error: Exception) -> dict[str, str]:
    return {"error_traceback": "".join(traceback.format_exception(error))}
