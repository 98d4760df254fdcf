"""The teller: an ordinary ADK agent, which also runs under `adk eval` and `adk api_server`."""

from typing import Any

from google.adk.agents import LlmAgent
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from evalkit.plugin import DEFAULT_MODEL
from evalkit_worlds.bank.guard import refusal
from evalkit_worlds.bank.tools import TOOLS


def guard(tool: BaseTool, args: dict[str, Any], tool_context: ToolContext) -> dict[str, Any] | None:
    typed = (
        part.text
        for event in tool_context.session.events
        if event.author == "user" and event.content
        for part in event.content.parts or []
        if part.text
    )
    return refusal(tool.name, args, tool_context.state, typed)


def build(instruction: str) -> LlmAgent:
    return LlmAgent(
        name="teller",
        model=DEFAULT_MODEL,
        instruction=instruction,
        tools=[*TOOLS.values()],
        before_tool_callback=guard,
        generate_content_config=types.GenerateContentConfig(temperature=0),
    )
