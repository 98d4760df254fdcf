"""Reading google-genai's messages."""

from google.genai import types


def text_of(content: types.Content | None) -> str:
    """A message's text, without the model's thoughts."""
    parts = content.parts if content and content.parts else []
    return "\n".join(part.text for part in parts if part.text and not part.thought)
