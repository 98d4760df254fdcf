"""The host: an agent with no tools, which reads a brief and books a table."""

from google.adk.agents import LlmAgent
from google.genai import types

from evalkit.plugin import DEFAULT_MODEL


def build(instruction: str) -> LlmAgent:
    return LlmAgent(
        name="host",
        description="Books a restaurant for a group chat.",
        model=DEFAULT_MODEL,
        instruction=instruction,
        generate_content_config=types.GenerateContentConfig(temperature=0),
    )
