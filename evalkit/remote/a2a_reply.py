"""Reads an A2A reply as ADK's events. Both are JSON here, so it needs neither library."""

import json
from collections.abc import Iterator
from typing import Any

from google.genai import types

from evalkit._util.digest import digest
from evalkit.remote.connection import Undelivered, shorten
from evalkit.remote.protocol import Crashed, Handle, Json

_ANSWERED = ("completed", "input_required")
_FAILED = {"failed": "TaskFailed", "rejected": "TaskRejected"}
_KINDS = ("inline_data", "file_data", "function_response", "function_call")
_FROM_ADK = ("usage_metadata", "grounding_metadata", "actions")


class Reply:
    """The updates that answer one message."""

    def __init__(self, session: Handle, agent: str) -> None:
        self.is_adk = False
        self._session = session
        self._agent = agent
        self._state = ""
        self._failure = ""
        self._last_parts: list[Json] = []
        self._artifacts: dict[str, Json] = {}
        """Those that may still grow."""

    def read(self, update: Json) -> Iterator[Json]:
        kind = next(iter(update), "")
        body: Json = update.get(kind) or {}
        session, metadata = self._session, body.get("metadata") or {}
        session.id = body.get("contextId") or session.id
        session.task = body.get("taskId") or body.get("id") or session.task
        self.is_adk |= "adk_author" in metadata
        if kind == "message":
            self._state = "completed"
            yield from self._read_message(body, metadata)
        elif kind == "artifactUpdate":
            yield from self._read_chunk(body, metadata)
        elif kind == "statusUpdate":
            yield from self._read_status(body.get("status") or {}, metadata)
        elif kind == "task":
            status = body.get("status") or {}
            for message in body.get("history") or ():
                if message != status.get("message"):
                    yield from self._read_message(message, {})
            yield from self._read_status(status, {})
            for artifact in body.get("artifacts") or ():
                if _mark(artifact) not in session.read:
                    self._artifacts[artifact.get("artifactId", "")] = artifact

    def finish(self) -> Iterator[Json]:
        """The artifacts come last, since they are the answer. Raises unless there is one."""
        if self._state in _FAILED:
            raise Crashed(_FAILED[self._state], shorten(self._failure))
        if self._state not in _ANSWERED:
            state = self._state.replace("_", "-")
            raise Undelivered(f"the task was left in `{state}`" if state else "the reply was empty")
        if self._state == "completed":
            self._session.task = ""
        artifacts = self._artifacts.values()
        self._session.read.update(map(_mark, artifacts))
        parts = [part for each in artifacts for part in each.get("parts") or ()]
        if parts and parts != self._last_parts:
            yield self._write_event(parts, {})

    def _read_status(self, status: Json, metadata: Json) -> Iterator[Json]:
        self._state = str(status.get("state", "")).removeprefix("TASK_STATE_").lower()
        message = status.get("message") or {}
        said = " ".join(part.get("text", "") for part in message.get("parts") or ())
        if code := (message.get("metadata") or {}).get("adk_error_code"):
            if self._is_new(message):
                yield self._write_event([], metadata) | {"error_code": code, "error_message": said}
        elif self._state in (*_ANSWERED, "working", "submitted"):
            yield from self._read_message(message, metadata)
        self._failure = said

    def _read_message(self, message: Json, metadata: Json) -> Iterator[Json]:
        metadata = metadata | (message.get("metadata") or {})
        if not message and "adk_actions" in metadata:
            yield self._write_event([], metadata)
        elif message and message.get("role") != "ROLE_USER" and self._is_new(message):
            yield self._write_event(message.get("parts") or [], metadata)

    def _read_chunk(self, update: Json, metadata: Json) -> Iterator[Json]:
        artifact = update.get("artifact") or {}
        name, parts = artifact.get("artifactId", ""), artifact.get("parts") or []
        metadata = metadata | (artifact.get("metadata") or {})
        if "adk_author" not in metadata:
            before = self._artifacts.get(name, {}).get("parts", []) if update.get("append") else []
            self._artifacts[name] = artifact | {"parts": _join(before, parts)}
            return
        # ADK sends an event as an artifact, or repeats its last message as one.
        self.is_adk = True
        self._session.read.add(_mark(artifact))
        if parts != self._last_parts:
            yield self._write_event(parts, metadata) | {"partial": not update.get("lastChunk")}

    def _is_new(self, message: Json) -> bool:
        is_new = (mark := _mark(message)) not in self._session.read
        self._session.read.add(mark)
        return is_new

    def _write_event(self, parts: list[Json], metadata: Json) -> Json:
        self._last_parts = parts or self._last_parts
        parts, metadata = _restore_integers(parts), _restore_integers(metadata)
        found = {key: metadata.get(f"adk_{key}") for key in _FROM_ADK}
        event = {key: value for key, value in found.items() if isinstance(value, dict)}
        self._session.state |= event.get("actions", {}).get("stateDelta") or {}
        read = list(map(_read_part, parts))
        role = "user" if any("function_response" in each for each in read) else "model"
        waiting = [p for p in parts if (p.get("metadata") or {}).get("adk_is_long_running")]
        return event | {
            "author": metadata.get("adk_author") or self._agent,
            "content": {"role": role, "parts": read} if parts else None,
            "long_running_tool_ids": [each["data"].get("id") for each in waiting],
        }


def write_part(part: types.Part) -> Json:
    """A part of the user's message, as ADK's server reads it."""
    if part.text is not None:
        return {"text": part.text}
    fields = part.model_dump(mode="json", exclude_none=True)
    kind = next((each for each in _KINDS if each in fields), "")
    value = fields.get(kind, fields)
    if part.inline_data:
        return {"raw": value.get("data", ""), "mediaType": value.get("mime_type", "")}
    if part.file_data:
        return {"url": value.get("file_uri", ""), "mediaType": value.get("mime_type", "")}
    return {"data": value, "metadata": {"adk_type": kind}}


def _read_part(part: Json) -> Json:
    metadata = part.get("metadata") or {}
    if "text" in part:
        return {"text": part["text"], "thought": bool(metadata.get("adk_thought"))}
    if "data" not in part:
        return {"file_data": {"mime_type": part.get("mediaType")}}
    if kind := metadata.get("adk_type"):
        return {kind: part["data"]}
    return {"text": json.dumps(part["data"], ensure_ascii=False)}


def _join(before: list[Json], more: list[Json]) -> list[Json]:
    """A text that comes in pieces is one text."""
    if before and more and "text" in before[-1] and "text" in more[0]:
        return [
            *before[:-1],
            before[-1] | {"text": before[-1]["text"] + more[0]["text"]},
            *more[1:],
        ]
    return [*before, *more]


def _mark(item: Json) -> str:
    return digest([item.get("messageId") or item.get("artifactId"), item.get("parts")])


def _restore_integers(value: Any) -> Any:
    """A2A carries every number as a float."""
    if isinstance(value, dict):
        return {key: _restore_integers(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_restore_integers, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value
