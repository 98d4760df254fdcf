"""A copy of an app that stops at its first request to a model, to show what that would hold."""

from typing import Any

from google.adk.agents import LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.apps import App
from google.adk.models import LlmRequest

from evalkit.adk.agents import tree


class ProbeEnded(Exception):
    pass


def probe_app(app: App, agent: str, seen: list[LlmRequest], *, alone: bool) -> App:
    """The request of `agent` goes into `seen`. `alone` starts at that agent, and not the root."""

    def stop(callback_context: CallbackContext, llm_request: LlmRequest) -> None:
        if callback_context.agent_name == agent:
            seen.append(llm_request)
        raise ProbeEnded

    def change(each: LlmAgent) -> dict[str, Any]:
        return {"before_model_callback": [*each.canonical_before_model_callbacks, stop]}

    root = tree.copied(app.root_agent, change)
    return app.model_copy(update={"root_agent": tree.name_agents(root)[agent] if alone else root})
