"""ADK's objects as they are written in the cells of an analytics row."""

from collections.abc import Sequence
from typing import Any

from google.adk.models import LlmRequest, LlmResponse
from google.adk.tools import BaseTool
from google.genai import types
from pydantic_core import to_jsonable_python

REDACTED = "[REDACTED]"

# The keys whose values ADK's plugin withholds.
SENSITIVE = {
    *("api_key", "x_api_key", "password", "private_key", "secret", "client_secret"),
    *("token", "access_token", "refresh_token", "id_token", "authorization", "proxy_authorization"),
    *("sig", "signature", "google_access_id", "x_amz_credential", "x_amz_signature"),
    *("x_goog_credential", "x_goog_security_token", "x_goog_signature"),
}

# By the names of the classes, since MCP's may not be importable.
_ORIGINS = {
    "McpTool": "MCP",
    "TransferToAgentTool": "TRANSFER_AGENT",
    "AgentTool": "SUB_AGENT",
    "FunctionTool": "LOCAL",
}


def masked(value: object) -> Any:
    """As JSON data, without the values of sensitive or temporary keys."""

    def mask(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: REDACTED if _is_secret(key) else mask(each) for key, each in data.items()}
        return list(map(mask, data)) if isinstance(data, list) else data

    return mask(
        to_jsonable_python(value, fallback=str, bytes_mode="base64", inf_nan_mode="strings")
    )


def parts(content: types.Content) -> list[dict[str, Any]]:
    blank = {"mime_type": "text/plain", "uri": None, "text": None, "object_ref": None}
    blank |= {"part_attributes": "{}", "storage_mode": "INLINE"}
    return [{"part_index": n, **blank, **_part(part)} for n, part in enumerate(content.parts or [])]


def summary(content: types.Content) -> str:
    told = (part for part in content.parts or [] if part.text or part.function_response)
    return " | ".join(str(_part(part)["text"]) for part in told)


def quoted(said: Sequence[types.Part]) -> str:
    """A reply in the plugin's notation, which leaves inner quotes as they are."""

    def one(part: types.Part) -> str:
        if part.text:
            return f"text: '{part.text}'"
        return f"call: {part.function_call.name}" if part.function_call else "other"

    return " | ".join(map(one, said))


def request(asked: LlmRequest) -> dict[str, Any]:
    prompt = [{"role": each.role or "unknown", "content": summary(each)} for each in asked.contents]
    cell = {"prompt": prompt, "system_prompt": asked.config.system_instruction}
    return {key: value for key, value in cell.items() if value}


def response(reply: LlmResponse) -> dict[str, Any] | None:
    cell: dict[str, Any] = {}
    if reply.content and reply.content.parts:
        cell["response"] = quoted(reply.content.parts)
    if usage := reply.usage_metadata:
        cell["usage"] = {
            "prompt": usage.prompt_token_count,
            "completion": usage.candidates_token_count,
            "total": usage.total_token_count,
        }
    return cell or None


def tool(used: BaseTool, **what: object) -> dict[str, Any]:
    origins = (_ORIGINS.get(kind.__name__) for kind in type(used).__mro__)
    return {"tool": used.name, **what, "tool_origin": next(filter(None, origins), "UNKNOWN")}


def _part(part: types.Part) -> dict[str, Any]:
    if file := part.file_data:
        uri = (file.file_uri or "").partition("?")[0]  # a signed link is a credential
        return {"storage_mode": "EXTERNAL_URI", "uri": uri, "mime_type": file.mime_type}
    if part.inline_data:
        return {"mime_type": part.inline_data.mime_type, "text": "[BINARY DATA]"}
    if call := part.function_call:
        return {"mime_type": "application/json", "text": f"Function: {call.name}"}
    if result := part.function_response:
        return {"mime_type": "application/json", "text": f"Function response: {result.name}"}
    return {"text": part.text}


def _is_secret(key: str) -> bool:
    return key.lower().replace("-", "_") in SENSITIVE or key.lower().startswith("temp:")
