"""What a transcript keeps of one call to a model."""

from typing import Any

from google.adk.events import Event
from google.adk.models import LlmRequest, LlmResponse
from google.genai import types
from pydantic import BaseModel

from evalkit.core.thinking import without_thinking
from evalkit.core.transcript import ModelCall
from evalkit.core.usage import Usage

_CREDENTIALS = {"api_auth", "api_key", "auth_config", "headers"}
"""Fields in which a built-in tool carries the key to a search service or an MCP server."""


def with_content(call: ModelCall, request: LlmRequest, reply: list[LlmResponse]) -> ModelCall:
    """`call`, with what judges need of the request and its reply."""
    tools = [tool for tool in request.config.tools or [] if isinstance(tool, types.Tool)]
    grounding = [each.grounding_metadata for each in reply if each.grounding_metadata]
    content = {
        "text": spoken(reply[-1].content),
        "instruction": "\n".join(filter(None, list_texts(request.config.system_instruction))),
        "tools": [_declaration(tool) for tool in tools],
        "grounding": _as_json(grounding[-1]) if grounding else None,
    }
    return call.model_copy(update=content)


def count_tokens(reply: LlmResponse) -> Usage:
    if (usage := reply.usage_metadata) is None:
        return Usage()
    # What a built-in tool fetched is input, though the prompt's count leaves it out.
    used_in = (usage.prompt_token_count or 0) + (usage.tool_use_prompt_token_count or 0)
    # Thoughts are billed as output. Providers differ on whether the candidates' count has them.
    used_out = max(usage.candidates_token_count or 0, (usage.total_token_count or 0) - used_in)
    cached = min(usage.cached_content_token_count or 0, used_in)
    return Usage(input_tokens=used_in, cached_tokens=cached, output_tokens=used_out)


def add_grounding(calls: list[ModelCall], event: Event) -> None:
    """Keeps the sources that ADK adds to a reply afterwards, such as those of a search agent."""
    if event.grounding_metadata and (own := [c for c in calls if c.agent == event.author]):
        own[-1].grounding = _as_json(event.grounding_metadata)


def spoken(content: types.Content | None) -> str:
    """A message's text, without the model's thoughts."""
    parts = content.parts if content and content.parts else []
    return "\n".join(part.text for part in parts if part.text and not part.thought)


def list_texts(instruction: object) -> list[str | None]:
    """An instruction's parts, in any of google-genai's forms. One that is no text is `None`."""
    match instruction:
        case None:
            return []
        case str(text) | types.Part(text=str(text)):
            return [text]
        case list(parts) | types.Content(parts=list(parts)):
            return [text for part in parts for text in list_texts(part)]
    return [None]


def drop_thinking(response: LlmResponse) -> LlmResponse:
    """The reply of a grader, coach or simulated user, with its text in one part."""
    if not (response.content and response.content.parts):
        return response
    parts = [part for part in response.content.parts if not part.thought]
    text = without_thinking("".join(part.text or "" for part in parts))
    kept = [types.Part(text=text), *(part for part in parts if part.text is None)]
    content = types.Content(role=response.content.role, parts=kept)
    return response.model_copy(update={"content": content})


def _declaration(tool: types.Tool) -> dict[str, Any]:
    # A function's parameter may well be named `api_key`, and is no credential.
    return {
        kind: value if kind == "function_declarations" else _without_credentials(value)
        for kind, value in _as_json(tool).items()
    }


def _without_credentials(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: _without_credentials(v) for k, v in value.items() if k not in _CREDENTIALS}
    return list(map(_without_credentials, value)) if isinstance(value, list) else value


def _as_json(value: BaseModel) -> dict[str, Any]:
    return value.model_dump(mode="json", exclude_none=True, fallback=repr)
