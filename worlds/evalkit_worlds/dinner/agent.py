"""The host: an agent with no tools, which reads a brief and books a table."""

from google.adk.agents import LlmAgent
from google.genai import types

from evalkit_worlds.dinner.world import Dinner


def build() -> LlmAgent:
    return LlmAgent(
        name="host",
        description="Books a restaurant for a group chat.",
        model="gemini-2.5-flash",
        instruction=Dinner.instructions["draft"],
        generate_content_config=types.GenerateContentConfig(
            temperature=0, thinking_config=types.ThinkingConfig(thinking_budget=0)
        ),
    )
