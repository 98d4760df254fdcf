"""The agent that every entrant improves. Its model is whatever the relay calls `agent`."""

import json
import os
import re
from collections.abc import Mapping

from google.adk.agents import LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.models import LlmRequest
from google.adk.models.lite_llm import LiteLlm

TIMEOUT = 7200
"""Seconds. A local model that serves several runs at once keeps them waiting."""
MOST_CALLS = 3
"""To the model in one attempt. A hand-off takes two."""
ROOT = "router"


def build(url: str, texts: Mapping[str, str]) -> LlmAgent:
    """`texts` are named as evalkit names them. Each `NAME.description` makes a specialist."""

    def connect() -> LiteLlm:
        return LiteLlm("openai/agent", api_base=url, api_key="none", timeout=TIMEOUT)

    names = [name.removesuffix(".description") for name in texts if name.endswith(".description")]
    specialists = [
        LlmAgent(
            name=name,
            model=connect(),
            description=texts[f"{name}.description"],
            instruction=texts[name],
            disallow_transfer_to_parent=True,
            disallow_transfer_to_peers=True,
            before_model_callback=_ask_plainly,
        )
        for name in names
    ]
    return LlmAgent(
        name=ROOT,
        model=connect(),
        # As a function, since ADK would take a peer's braces for placeholders and crash.
        instruction=lambda _: texts[ROOT],
        sub_agents=[*specialists],
    )


def _ask_plainly(callback_context: CallbackContext, llm_request: LlmRequest) -> None:
    """Without the hand-off and its own description, a specialist's reply serves every candidate."""
    assert callback_context.user_content
    llm_request.contents = [callback_context.user_content]
    told = str(llm_request.config.system_instruction)
    llm_request.config.system_instruction = re.sub(r"(?s) The description about you.*", "", told)


_start = json.loads(os.environ.get("RACE_START", "{}")) or {ROOT: ""}
root_agent = build(os.environ.get("OPENAI_API_BASE", ""), _start)
root_agent.instruction = _start[ROOT]
