"""What a transcript keeps of one call to a model."""

from google.adk.models import LlmRequest, LlmResponse
from google.genai import types

from evalkit.transcript import ModelCall


def with_content(call: ModelCall, request: LlmRequest, reply: list[LlmResponse]) -> ModelCall:
    """`call`, with what judges need of the request and its reply."""
    return call.model_copy(update={"text": spoken(reply[-1].content)})


def spoken(content: types.Content | None) -> str:
    """A message's text, without the model's thoughts."""
    parts = content.parts if content and content.parts else []
    return "\n".join(part.text for part in parts if part.text and not part.thought)
