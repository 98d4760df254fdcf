"""Tools' results kept beside the model's replies, with what each call did to its session."""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from google.adk.tools import BaseTool, ToolContext
from google.adk.tools.base_toolset import BaseToolset
from google.genai import types
from pydantic import BaseModel, ConfigDict, TypeAdapter

from evalkit._util import terminal
from evalkit._util.errors import Halt
from evalkit._util.files import write_text
from evalkit._util.phrases import listed
from evalkit._util.pii.stand_ins import StandIns
from evalkit._util.redaction import redact_json
from evalkit._util.values import to_plain
from evalkit.adk.models.cache import warn_of_older_entries
from evalkit.adk.tools import adk_private
from evalkit.adk.tools.nodes import NodeRun
from evalkit.core.case import Case
from evalkit.store.agent_version import UNVERSIONED, AgentVersion
from evalkit.store.attachments import Attachments

_STEERING = ("skip_summarization", "transfer_to_agent", "escalate")
_ORIGINALS = TypeAdapter(dict[str, str])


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
    pseudonyms: list[str] = []
    """Those that stand in for personal data in the rest."""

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

    def change(self, swap: Callable[[Any], Any]) -> Effect:
        data = self.model_dump(mode="json", exclude_defaults=True, exclude={"pseudonyms"})
        return Effect.model_validate_json(json.dumps(swap(data)))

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


class RecordedVersions:
    """Which versions of an agent a folder of tool results was recorded with."""

    def __init__(self, folder: Path, current: AgentVersion) -> None:
        self.id = current.id
        self._folder = folder
        self._current = current
        self._kept = False

    @cached_property
    def earlier(self) -> list[AgentVersion]:
        """Those of this agent that the folder held before this command added to it."""
        found = []
        for path in sorted(self._folder.glob("*.version")):
            with suppress(OSError, ValueError):
                found.append(AgentVersion.model_validate_json(path.read_bytes()))
        return [each for each in found if each.agent == self._current.agent]

    @cached_property
    def changes(self) -> str:
        """What differs from the nearest of them. Empty if one is the same, or there is none."""
        differences = (each.list_changes(self._current) for each in self.earlier)
        return listed(min(differences, key=len, default=[]), 5)

    def keep(self) -> None:
        if not self._kept and all(each.id != self.id for each in self.earlier):
            text = self._current.model_dump_json(exclude={"on_disk"}, indent=2)
            write_text(self._folder / f"{self.id}.version", redact_json(text) + "\n")
        self._kept = True


class ToolCache:
    """A call's entry belongs to one version of the agent, and holds no personal data."""

    def __init__(
        self, folder: Path, version: AgentVersion, originals: Path, *, replay: bool
    ) -> None:
        """`originals` gets the real values behind the pseudonyms, and is never committed."""
        self.folder = folder / "tools"
        self.replay = replay
        self.versions = RecordedVersions(self.folder, version)
        self._originals = originals
        self._listings: dict[str, dict[str, Any]] = {}
        self._said: set[str] = set()

    def get(self, key: object, stand_ins: StandIns, case: Case, *, live: bool) -> Effect | None:
        """`live` says that some tool may really run in this attempt."""
        key = [self.versions.id, key]
        if (effect := self._read(key)) is None:
            if live and (changes := self.versions.changes):
                self._say_once(f"Tools run again. Changed since they were recorded: {changes}.")
            return None
        if not effect.pseudonyms:
            return effect
        if not self.replay:  # a replay must go as it would on any other machine
            originals = self._read_originals(key)
            if live and not originals.keys() >= set(effect.pseudonyms):
                return None  # or a later live call would be given a made-up card or address
            stand_ins.add(originals)
        stand_ins.expect(effect.pseudonyms)
        stand_ins.recognise(case.model_dump(mode="json"))
        return effect.change(stand_ins.restore)

    def get_unversioned(self, key: object) -> Effect | None:
        """An earlier release's entry, unless this agent has been recorded again since."""
        if self.versions.earlier or (effect := self._read(key)) is None:
            return None
        self._say_once(f"{self.folder}: {UNVERSIONED}. Record it again with cache=true.")
        return effect

    def put(self, key: object, effect: Effect, stand_ins: StandIns) -> None:
        if (earlier := self._read(key)) and stand_ins.list_in(earlier.model_dump(mode="json")):
            warn_of_older_entries(self.folder.parent)
        key = [self.versions.id, key]
        if originals := stand_ins.list_in(effect.model_dump(mode="json")):
            effect = effect.change(stand_ins.hide)
            effect.pseudonyms = sorted(originals)
        with self._writing():
            self.versions.keep()
            if self._write(key, effect) and originals:
                write_text(self._originals / ".gitignore", "*\n")
                write_text(self._originals / self._path(key).name, json.dumps(originals) + "\n")

    def keep_listing(self, place: str, tools: list[BaseTool]) -> None:
        """Keeps what an MCP server offers, so that a replay need not start it or log in to it."""
        raw = [tool.raw_mcp_tool for tool in tools if hasattr(tool, "raw_mcp_tool")]
        if len(raw) < len(tools):  # only the toolset itself can give the others
            return
        known = self._listings.setdefault(place, {})
        new = {
            each.name: each.model_dump(mode="json", by_alias=True, exclude_unset=True)
            for each in raw
            if each.name not in known
        }
        if new:
            known |= new
            with self._writing():
                self._write(["listing", place], Effect(result=list(known.values())))

    def recall_toolset(self, place: str, toolset: BaseToolset) -> BaseToolset | None:
        """In a replay, a toolset that offers what this MCP toolset did when it was recorded."""
        if not (self.replay and (kept := self._read(["listing", place]))):
            return None
        from evalkit.adk.tools.recorded_mcp import McpToolset, RecordedMcpToolset

        return RecordedMcpToolset(toolset, kept.result) if isinstance(toolset, McpToolset) else None

    def _read(self, key: object) -> Effect | None:
        try:
            stored = Attachments(self.folder.parent).restore(
                json.loads(self._path(key).read_bytes())
            )
            return Effect.model_validate_json(json.dumps(stored))  # only JSON gives bytes back
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def _read_originals(self, key: object) -> dict[str, str]:
        try:
            return _ORIGINALS.validate_json((self._originals / self._path(key).name).read_bytes())
        except (OSError, ValueError):
            return {}

    def _write(self, key: object, effect: Effect) -> bool:
        text = effect.model_dump_json(exclude_defaults=True)
        if redact_json(text) != text:  # a secret may not be stored, and masked it is another result
            return False
        stored = Attachments(self.folder.parent).extract(json.loads(text))
        write_text(self._path(key), json.dumps(stored, ensure_ascii=False) + "\n")
        return True

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Halt(f"Cannot write in {self.folder}: {error.strerror}.") from None

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            terminal.warn(text)

    def _path(self, key: object) -> Path:
        name = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
        return self.folder / name[:2] / f"{name}.json"


def list_earlier_calls(context: ToolContext, stand_ins: StandIns) -> list[str]:
    """The calls that led to this one, since a balance differs before and after a transfer.

    Sorted, and without those of parallel branches, whose timing differs from run to run.
    """
    branch = f"{context.branch or ''}."
    return sorted(
        json.dumps([call.name, stand_ins.hide_in_key(to_plain(call.args))], sort_keys=True)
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
