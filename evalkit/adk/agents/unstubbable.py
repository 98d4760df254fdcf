"""What acts as a tool does, but with no tool call to stub: code executors, remote agents, and the
functions that a model's client calls by itself.

`tools.live` decides about them too, under the names that are given here.
"""

import copy
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.code_executors import BaseCodeExecutor, BuiltInCodeExecutor
from google.adk.models import LlmRequest

from evalkit.adk.tools.adk_private import REMOTE_AGENTS
from evalkit.adk.tools.interception import check_live


def list_unstubbable(parts: list[Any]) -> dict[str, str]:
    """Each one's name in `tools.live`, with a phrase for it."""
    found = {}
    for part in parts:
        if is_remote(part):
            found[part.name] = f"the remote agent {part.name}, which has tools of its own"
        elif isinstance(part, LlmAgent) and executes_code(part):
            found[_name_executor(part)] = f"the code executor of {part.name}"
    return found


def is_remote(part: object) -> bool:
    kinds = {kind.__name__ for kind in type(part).__mro__}  # their modules may not be importable
    return isinstance(part, BaseAgent) and not kinds.isdisjoint(REMOTE_AGENTS)


def executes_code(agent: LlmAgent) -> bool:
    """With the built-in executor it is the provider that does, as a part of the model's call."""
    return bool(agent.code_executor) and not isinstance(agent.code_executor, BuiltInCodeExecutor)


def guard_executor(agent: LlmAgent) -> BaseCodeExecutor:
    executor, name = agent.code_executor, _name_executor(agent)
    assert executor

    def execute_code(*given: Any, **named: Any) -> Any:
        check_live(name)
        return executor.execute_code(*given, **named)

    twin = copy.copy(executor)
    vars(twin)["execute_code"] = execute_code
    return twin


def check_remote(callback_context: CallbackContext) -> None:
    """A remote agent's last `before_agent_callback`, since an earlier one may answer for it."""
    check_live(callback_context.agent_name)


def check_request(callback_context: CallbackContext, llm_request: LlmRequest) -> None:
    """An agent's last `before_model_callback`, since an earlier one may add to the request.

    google-genai's automatic function calling runs these within the model's call, unseen by ADK.
    """
    config = llm_request.config
    automatic = not getattr(config.automatic_function_calling, "disable", False)
    for tool in config.tools or ():
        if automatic and callable(tool):
            check_live(getattr(tool, "__name__", type(tool).__name__))
        elif (automatic and hasattr(tool, "call_tool")) or getattr(tool, "mcp_servers", None):
            check_live(f"{callback_context.agent_name}.mcp")


def _name_executor(agent: LlmAgent) -> str:
    return f"{agent.name}.code_executor"
