"""Tools' results kept beside the model's replies, with what each call did to its session."""

from __future__ import annotations

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

from google.adk.tools import BaseTool, ToolContext
from google.adk.tools.base_toolset import BaseToolset
from google.genai import types
from pydantic import BaseModel, ConfigDict

from evalkit._util.errors import Halt
from evalkit._util.files import write_text
from evalkit._util.redaction import redact_json
from evalkit._util.values import to_plain
from evalkit.adk.tools import adk_private
from evalkit.adk.tools.nodes import NodeRun
from evalkit.store.attachments import Attachments

_STEERING = ("skip_summarization", "transfer_to_agent", "escalate")


class Raised(BaseModel):
    module: str
    name: str
    message: str

    def rebuild(self) -> Exception:
        """An instance of the same class where that is loaded, since callbacks test for it."""
        base = getattr(sys.modules.get(self.module), self.name, None)
        if not (isinstance(base, type) and issubclass(base, Exception)):
            base = Exception
        members = {"__init__": lambda *_: None, "__str__": lambda _: self.message}
        try:
            error: Exception = type(self.name, (base,), members)()
        except TypeError:  # the class is final, or cannot be made without its own arguments
            error = type(self.name, (Exception,), members)()
        error.args = (self.message,)
        return error


class Effect(BaseModel):
    """All that the agent could notice of one call."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    result: Any = None
    raised: Raised | None = None
    state: dict[str, Any] = {}
    steering: dict[str, Any] = {}
    artifacts: dict[str, types.Part] = {}
    node: NodeRun | None = None
    confirmation: dict[str, Any] | None = None
    """The hint and payload, where the body itself asked for confirmation."""

    @classmethod
    async def observe(cls, context: ToolContext, result: Any, error: Exception | None) -> Effect:
        actions, plain = context.actions, to_plain(result)
        asked = actions.requested_tool_confirmations.get(context.function_call_id or "")
        saved = {name: await context.load_artifact(name) for name in actions.artifact_delta}
        kind = type(error)
        if isinstance(plain, dict) and not isinstance(result, dict):
            plain = {"result": plain}  # as ADK wraps an object, which it could no longer tell
        return cls(
            result=plain,
            raised=error and Raised(module=kind.__module__, name=kind.__name__, message=str(error)),
            state=to_plain(actions.state_delta),
            steering={name: value for name in _STEERING if (value := getattr(actions, name))},
            artifacts={name: part for name, part in saved.items() if part},
            node=await NodeRun.observe(context),
            confirmation=asked and to_plain({"hint": asked.hint, "payload": asked.payload}),
        )

    async def repeat(self, context: ToolContext) -> Any:
        if self.node:
            await self.node.repeat(context)
        context.state.update(self.state)
        for name in self.steering.keys() & _STEERING:
            setattr(context.actions, name, self.steering[name])
        for name, part in self.artifacts.items():
            await context.save_artifact(name, part)
        if self.confirmation is not None:
            context.request_confirmation(**self.confirmation)
        if self.raised:
            raise self.raised.rebuild()
        return self.result


class ToolCache:
    def __init__(self, folder: Path, *, replay: bool) -> None:
        self.folder = folder / "tools"
        self.replay = replay
        self._listings: dict[str, dict[str, Any]] = {}

    def get(self, key: object) -> Effect | None:
        try:
            stored = Attachments(self.folder.parent).restore(
                json.loads(self._path(key).read_bytes())
            )
            return Effect.model_validate_json(json.dumps(stored))  # only JSON gives bytes back
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def put(self, key: object, effect: Effect) -> None:
        text = effect.model_dump_json(exclude_defaults=True)
        if redact_json(text) != text:  # a secret may not be stored, and masked it is another result
            return
        try:
            stored = Attachments(self.folder.parent).extract(json.loads(text))
            write_text(self._path(key), json.dumps(stored, ensure_ascii=False) + "\n")
        except OSError as error:
            raise Halt(f"Cannot write in {self.folder}: {error.strerror}.") from None

    def keep_listing(self, place: str, tools: list[BaseTool]) -> None:
        """Keeps what an MCP server offers, so that a replay need not start it or log in to it."""
        known = self._listings.setdefault(place, {})
        raw = (tool.raw_mcp_tool for tool in tools if hasattr(tool, "raw_mcp_tool"))
        new = {
            each.name: each.model_dump(mode="json", by_alias=True, exclude_unset=True)
            for each in raw
            if each.name not in known
        }
        if new:
            known |= new
            self.put(["listing", place], Effect(result=list(known.values())))

    def recall_toolset(self, place: str, toolset: BaseToolset) -> BaseToolset | None:
        """In a replay, an MCP toolset that offers what it offered when it was recorded."""
        if not (self.replay and (kept := self.get(["listing", place]))):
            return None
        from mcp.types import Tool

        return adk_private.with_mcp_listing(toolset, list(map(Tool.model_validate, kept.result)))

    def _path(self, key: object) -> Path:
        name = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
        return self.folder / name[:2] / f"{name}.json"


def list_earlier_calls(context: ToolContext) -> list[str]:
    """The calls that led to this one, since a balance differs before and after a transfer.

    Sorted, and without those of parallel branches, whose timing differs from run to run.
    """
    branch = f"{context.branch or ''}."
    return sorted(
        json.dumps([call.name, to_plain(call.args)], sort_keys=True)
        for event in context.session.events
        if not event.branch or branch.startswith(f"{event.branch}.")
        for call in event.get_function_calls()
        if call.name not in (adk_private.CONFIRMATION, adk_private.INPUT_REQUEST)
    )


def holds_media(result: object) -> bool:
    """ADK sends such parts apart from the result, which JSON could not tell it to do."""
    if isinstance(result, dict | list | tuple):
        values = result.values() if isinstance(result, dict) else result
        return any(isinstance(each, types.Part) for each in values) or any(
            isinstance(one, types.Part)
            for each in values
            if isinstance(each, list | tuple)
            for one in each
        )
    return isinstance(result, types.Part)
