"""What this package takes from ADK without a promise. tests/adk fails when it moves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from google.adk.agents import LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
from google.adk.models import BaseLlm
from google.genai import types

from evalkit._util import adk_version

if TYPE_CHECKING:
    from google.adk.evaluation.simulation.llm_backed_user_simulator import LlmBackedUserSimulator


def is_unknown_tool(result: Any) -> bool:
    """Whether this is ADK's own answer to a call of a tool that the agent does not have."""
    error = result.get("error") if isinstance(result, dict) else None
    return isinstance(error, str) and "no tool with that name is available" in error


def question_in(call: types.FunctionCall) -> str | None:
    """The agent's own words, where a call of ADK's asks the user for input or confirmation."""
    match call.name, call.args:
        case "adk_request_input", {"message": str(text)}:
            return text
        case "adk_request_confirmation", {"toolConfirmation": {"hint": str(text)}}:
            return None if text.startswith("Please approve or reject the tool call") else text
    return None


def is_graph_part(value: object) -> bool:
    """A workflow's graph, or an edge of it."""
    return type(value).__module__ == "google.adk.workflow._graph"


def replace_agent(context: CallbackContext, agent: LlmAgent) -> None:
    """Has the agent that is about to run take its model and tools from this one."""
    context._invocation_context.agent = agent


def restored(event: Event) -> Event:
    """An event marked as history from outside the session, as `adk eval` marks it."""
    if not adk_version.at_least("2.11"):  # which has no such mark
        return event
    from google.adk.events._internal_metadata import mark_restored

    return mark_restored(event)


def lend_model(simulator: LlmBackedUserSimulator, llm: BaseLlm) -> None:
    """The simulator can only be told a model's name, and would then make its own client."""
    simulator._llm = llm
    simulator._llm_config.model = llm.model
