"""Walks and copies a tree of ADK agents, so that the user's own objects are never touched."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.models import BaseLlm
from google.adk.tools.agent_tool import AgentTool

Change = Callable[[LlmAgent], dict[str, Any]]
"""Gives the fields to replace in the copy of an agent."""


def llm_agents(node: Any) -> Iterator[LlmAgent]:
    """Every agent that has a model, the root first."""
    if isinstance(node, LlmAgent):
        yield node
        for tool in node.tools:
            if isinstance(tool, AgentTool):
                yield from llm_agents(tool.agent)
    for child in getattr(node, "sub_agents", ()):
        yield from llm_agents(child)


def own_model(agent: LlmAgent) -> str | BaseLlm:
    """The agent's model as it was named, by the agent itself or by an ancestor."""
    node: BaseAgent | None = agent
    while node is not None:
        if isinstance(node, LlmAgent) and node.model:
            return node.model
        node = node.parent_agent
    return agent.canonical_model


def copied(node: Any, change: Change) -> Any:
    update: dict[str, Any] = {"sub_agents": [copied(child, change) for child in node.sub_agents]}
    if isinstance(node, LlmAgent):
        update |= change(node) | {"tools": [_copied_tool(tool, change) for tool in node.tools]}
    return node.clone(update=update)


def _copied_tool(tool: Any, change: Change) -> Any:
    if not isinstance(tool, AgentTool):
        return tool
    twin = copy.copy(tool)
    twin.agent = copied(tool.agent, change)
    return twin
