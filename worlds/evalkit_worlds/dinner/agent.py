"""The host: an agent with no tools, which reads a brief and books a table."""

from google.adk.agents import LlmAgent
from google.genai import types

from evalkit.config.models import DEFAULT_MODEL
from evalkit_worlds.dinner.world import Dinner


def build() -> LlmAgent:
    return LlmAgent(
        name="host",
        description="Books a restaurant for a group chat.",
        model=DEFAULT_MODEL,
        instruction=Dinner.instructions["draft"],
        generate_content_config=types.GenerateContentConfig(temperature=0),
    )
