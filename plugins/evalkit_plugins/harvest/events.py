"""A row of the analytics table, cut down to what rebuilding a conversation needs."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic_core import from_json

# What ADK's plugin leaves where it has dropped text.
_LOST = re.compile(
    r"\.\.\.\[TRUNCATED\]|\.\.\. \[OFFLOADED\]|\[(?:UNPARSEABLE_JSON_BLOB|CONTENT_PARSE_FAILED"
    r"|FORMATTER_FAILED|FORMATTING FAILED|UNSUPPORTED_OBJECT|MAX_DEPTH_EXCEEDED"
    r"|SANITIZE_BUDGET_EXCEEDED|REDACTED_SENSITIVE_TEXT)\]"
)
_WITH_STATE = {"USER_MESSAGE_RECEIVED", "INVOCATION_STARTING", "INVOCATION_COMPLETED"}
_WITH_CONTENT = {
    "USER_MESSAGE_RECEIVED",
    "AGENT_RESPONSE",
    "LLM_RESPONSE",
    "TOOL_STARTING",
    "TOOL_COMPLETED",
    "TOOL_ERROR",
    "NODE_ERROR",
}
_CONTENT_KEYS = {"text_summary", "response", "tool", "tool_origin", "args", "result", "error_code"}
_YEAR_5000 = 1e11


class LoggedEvent(NamedTuple):
    id: str
    type: str
    at: float
    app: str
    user: str
    session: str
    parent: str
    """The session whose `AgentTool` started this one, if any did."""
    invocation: str
    span: str
    agent: str
    data: dict[str, Any]
    """The row's content, with what its type needs of the other columns."""


class NotARow(ValueError):
    """The message says what is wrong, and quotes nothing."""


def read_event(row: Mapping[str, Any]) -> LoggedEvent:
    kind, session = _text(row.get("event_type")), _text(row.get("session_id"))
    if not kind or not session:
        raise NotARow(f"it has no {'session_id' if kind else 'event_type'}")
    attributes = _object(_column(row, "attributes"))
    adk, metadata = _object(attributes.get("adk")), _object(attributes.get("session_metadata"))
    data: dict[str, Any] = {}
    if kind in _WITH_CONTENT:
        data = _content(row, kind, metadata)
    if kind == "LLM_RESPONSE":
        data["finish_reason"] = _text(attributes.get("finish_reason")) or None
    elif kind == "LLM_REQUEST":
        prompt = _list(_object(_column(row, "content")).get("prompt"))
        data["has_history"] = any(_object(each).get("role") == "model" for each in prompt)
    elif kind in _WITH_STATE and metadata:
        data["state"] = _object(metadata.get("state"))
        data["unknown_state"] = _list(metadata.get("unknown_state"))
    if kind == "USER_MESSAGE_RECEIVED":
        data["root_agent"] = _text(attributes.get("root_agent_name"))
    if message := row.get("error_message"):
        data["error"] = str(message)
    return LoggedEvent(
        _text(row.get("event_id")),
        kind,
        seconds(row.get("timestamp")),
        _text(adk.get("app_name") or metadata.get("app_name")),
        _text(row.get("user_id")),
        session,
        _text(adk.get("parent_session_id")),
        _text(row.get("invocation_id")),
        _text(row.get("span_id")),
        _text(row.get("agent")),
        data,
    )


def seconds(stamp: object) -> float:
    """A timestamp in any form that BigQuery, its clients or a data frame give it."""
    try:
        if isinstance(stamp, str):
            text = stamp.strip().removesuffix("UTC").rstrip()
            stamp = datetime.fromisoformat(text) if text[4:5] == "-" else float(text)
        if isinstance(stamp, datetime):
            stamp = (stamp if stamp.tzinfo else stamp.replace(tzinfo=UTC)).timestamp()
        if isinstance(stamp, int | float):
            for per_second in (1, 10**3, 10**6, 10**9):
                if 0 <= stamp < _YEAR_5000 * per_second:
                    return stamp / per_second
    except ValueError:
        pass
    raise NotARow("its timestamp is missing or is no time")


def has_lost_text(value: object) -> bool:
    if not value:
        return False
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    return "[" in text and bool(_LOST.search(text))  # the first test is many times quicker


def _content(row: Mapping[str, Any], kind: str, metadata: dict[str, Any]) -> dict[str, Any]:
    content = _column(row, "content")
    if isinstance(content, str):  # as a content formatter may leave it
        content = {"text_summary": content, "response": content}
    data = {key: value for key, value in _object(content).items() if key in _CONTENT_KEYS}
    if kind == "USER_MESSAGE_RECEIVED":
        data["parts"] = [_object(part) for part in _list(_column(row, "content_parts"))]
    # The flag is also raised by a loss in the state, which every row carries.
    flagged = str(row.get("is_truncated")).lower() in ("true", "1")
    data["cut"] = flagged and not has_lost_text(metadata.get("state"))
    return data


def _column(row: Mapping[str, Any], name: str) -> Any:
    """A JSON column, which an export holds as data, as text, or as the JSON of that text."""
    value = row.get(name)
    while isinstance(value, str | bytes):
        try:
            value = from_json(value)
        except (ValueError, TypeError):
            if isinstance(value, bytes) or value.lstrip().startswith("{"):
                raise NotARow(f"its {name} is not valid JSON") from None
            break
    return value


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _text(value: object) -> str:
    return "" if value is None else str(value)
