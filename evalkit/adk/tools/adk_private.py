"""What this package takes from ADK without a promise. tests/adk fails when it moves."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from typing import Any

from google.adk.tools import BaseTool, FunctionTool, ToolContext, function_tool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import FunctionNode
from google.adk.workflow._errors import NodeInterruptedError
from google.genai import types

CONFIRMATION = "adk_request_confirmation"
INPUT_REQUEST = "adk_request_input"
NODE_CONFIRMATION_ID = "wf_tool_confirmation:"
"""A workflow's tool node asks for confirmation by a request for input, whose id begins so."""

NodePaused = NodeInterruptedError
"""Leaves a tool whose node waits for the user. It is no `Exception`."""

CONFIRMATION_REPLIES = (
    {"error": "This tool call requires confirmation, please approve or reject."},
    {"error": "This tool call is rejected."},
)
"""What ADK answers in a tool's place. A recording holds them, but they are not the tool's."""

INVOKE = "_invoke_callable"
"""The method through which a `FunctionTool` calls its function."""

TRANSFER = "google.adk.tools.transfer_to_agent_tool"

CONTAINED = {
    "google.adk.agents.llm.task._finish_task_tool",
    "google.adk.plugins._reflect_retry_model_plugin",
    "google.adk.tools._request_input_tool",
    "google.adk.tools.example_tool",
    "google.adk.tools.exit_loop_tool",
    "google.adk.tools.get_user_choice_tool",
    "google.adk.tools.load_artifacts_tool",
    "google.adk.tools.load_memory_tool",
    "google.adk.tools.preload_memory_tool",
    "google.adk.tools.set_model_response_tool",
    "google.adk.tools.skill_toolset.ListSkillsTool",
    "google.adk.tools.skill_toolset.LoadSkillResourceTool",
    "google.adk.tools.skill_toolset.LoadSkillTool",
    "google.adk.tools.skill_toolset.UnloadSkillTool",
}
"""The modules and classes of ADK's own tools that only steer the conversation or read for it."""

REMOTE_AGENTS = {"RemoteA2aAgent", "ManagedAgent"}


def get_declaration(tool: BaseTool) -> types.FunctionDeclaration | None:
    return tool._get_declaration()


def may_ask_confirmation(tool: BaseTool | BaseToolset) -> bool:
    of_node = getattr(get_function_node(tool), "require_confirmation", False)
    return bool(of_node or getattr(tool, "_require_confirmation", False))


def run_plain_functions_with(
    runner: Callable[[Callable[..., Any], dict[str, Any]], Awaitable[Any]] | None,
) -> AbstractContextManager[None]:
    """Has ADK hand each plain `def`, with its arguments, to `runner`. `None` calls it in place."""
    return function_tool._use_sync_callable_runner(runner)


def wrap_node(node: Any) -> BaseTool:
    """The tool that ADK makes of a workflow node in an agent's `tools`."""
    from google.adk.tools._node_tool import NodeTool

    return NodeTool(node=node)


def get_function_node(tool: BaseTool | BaseToolset) -> FunctionNode | None:
    """The node, if this is the tool that ADK has made of a `FunctionNode`."""
    node = getattr(tool, "node", None)
    is_node_tool = type(tool).__module__ == "google.adk.tools._node_tool"
    return node if is_node_tool and isinstance(node, FunctionNode) else None


async def run_as_tool(node: Any, name: str, args: dict[str, Any], context: ToolContext) -> Any:
    """Runs a node of evalkit's own, as ADK runs that of the tool with this name."""
    from google.adk.tools._node_tool import NodeTool

    # Through the class, since the call is intercepted already.
    return await NodeTool.run_async(NodeTool(node, name), args=args, tool_context=context)


def read_node_parameters(node: FunctionNode) -> list[inspect.Parameter]:
    """With their types resolved, and the context among them."""
    return [
        each.replace(annotation=node._type_hints.get(name, each.empty))
        for name, each in node._sig.parameters.items()
    ]


def read_parameters(tool: FunctionTool) -> list[inspect.Parameter] | None:
    """Those that the model fills in, with their types resolved. `None` if they are unknown."""
    if not tool._spec.has_signature:
        return None
    hints = tool._spec.type_hints
    return [
        each.replace(annotation=hints.get(name, each.empty))
        for name, each in tool._spec.signature.parameters.items()
        if name not in tool._ignore_params
    ]


def read_mcp_options(toolset: BaseToolset) -> dict[str, Any]:
    """What an `McpToolset` hands to its tools that shapes their declarations. Newer ADKs only."""
    chosen = getattr(toolset, "_include_output_schema", None)
    return {} if chosen is None else {"include_output_schema": chosen}
