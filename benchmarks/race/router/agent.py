"""The agent that every entrant improves. Its model is whatever the relay calls `agent`."""

import os

from google.adk.agents import LlmAgent
from google.adk.models.lite_llm import LiteLlm

TIMEOUT = 7200
"""Seconds. A local model that serves several runs at once keeps them waiting."""


def build(url: str, instruction: str) -> LlmAgent:
    model = LiteLlm("openai/agent", api_base=url, api_key="none", timeout=TIMEOUT)
    # As a function, since ADK would take a peer's braces for placeholders and crash.
    return LlmAgent(name="router", model=model, instruction=lambda _: instruction)


root_agent = build(os.environ.get("OPENAI_API_BASE", ""), "")
root_agent.instruction = os.environ.get("RACE_START", "")
