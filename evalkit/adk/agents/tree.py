"""Walks and copies a tree of ADK agents, so that the user's own objects are never touched.

ADK's `clone` follows only `sub_agents`. Agents are also in tools, in a workflow's graph and in the
fields of custom agents, often in several at once, so this follows every attribute.
"""

import copy
from collections.abc import Callable, Iterable, Iterator
from types import MethodType
from typing import Any, TypeVar

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.models import BaseLlm
from google.adk.tools import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import START, BaseNode

from evalkit.adk.agents.adk_private import is_graph_part

_Agent = TypeVar("_Agent", bound=BaseAgent)

Change = Callable[[LlmAgent], dict[str, Any]]
"""Gives the fields to replace in the copy of an agent."""


def parts(root: Any) -> list[Any]:
    """Every node, tool and toolset from the root down, each once, the root first."""
    found: dict[int, Any] = {}

    def visit(value: Any) -> None:
        if type(value) in (list, tuple, dict):
            for item in value.values() if isinstance(value, dict) else value:
                visit(item)
        elif isinstance(value, BaseToolset):
            found[id(value)] = value
        elif _may_hold_agents(value) and id(value) not in found:
            found[id(value)] = value
            for attributes in _attributes(value):
                visit([each for name, each in attributes.items() if name != "parent_agent"])

    visit(root)
    return list(found.values())


def list_agents(root: Any) -> list[BaseAgent]:
    return [part for part in parts(root) if isinstance(part, BaseAgent)]


def name_agents(root: Any) -> dict[str, LlmAgent]:
    """Those that have a model, the root first. Of two with one name, the first."""
    return _by_name(each for each in list_agents(root) if isinstance(each, LlmAgent))


def name_all_agents(root: Any) -> dict[str, BaseAgent]:
    """Also those with no model of their own, which can be handed to like any other."""
    return _by_name(list_agents(root))


def _by_name(agents: Iterable[_Agent]) -> dict[str, _Agent]:
    found: dict[str, _Agent] = {}
    for agent in agents:
        found.setdefault(agent.name, agent)
    return found


def own_model(agent: LlmAgent) -> str | BaseLlm:
    """The agent's model as it was named, by the agent itself or by an ancestor."""
    node: BaseAgent | None = agent
    while node is not None:
        if isinstance(node, LlmAgent) and node.model:
            return node.model
        node = node.parent_agent
    return agent.canonical_model


def copied(root: Any, change: Change) -> Any:
    """The same tree in new objects. What the original holds twice, the copy holds twice too."""
    twins: dict[int, Any] = {}

    def twin_of(value: Any) -> Any:
        if id(value) in twins:
            return twins[id(value)]
        if type(value) in (list, tuple, dict):
            return _mapped(twin_of, value)
        if isinstance(value, MethodType) and isinstance(value.__self__, BaseNode):
            return MethodType(value.__func__, twin_of(value.__self__))
        if not _may_hold_agents(value):
            return value
        twin = twins[id(value)] = copy.copy(value)
        changed = change(value) if isinstance(value, LlmAgent) else {}
        for attributes in _attributes(twin):
            attributes.update({k: twin_of(changed.get(k, v)) for k, v in attributes.items()})
        return twin

    return twin_of(root)


def _may_hold_agents(value: object) -> bool:
    if isinstance(value, BaseTool):
        return any(isinstance(each, BaseNode) for each in vars(value).values())
    return (isinstance(value, BaseNode) and value is not START) or is_graph_part(value)


def _attributes(holder: object) -> Iterator[dict[str, Any]]:
    """The dictionaries in which an object, or a Pydantic model, keeps its attributes."""
    for name in ("__dict__", "__pydantic_extra__", "__pydantic_private__"):
        if attributes := getattr(holder, name, None):
            yield attributes


def _mapped(function: Callable[[Any], Any], container: Any) -> Any:
    """A container with no agent in it stays itself, since the user's code may share it."""
    old = list(container.values() if isinstance(container, dict) else container)
    new = [function(item) for item in old]
    if all(one is other for one, other in zip(old, new, strict=True)):
        return container
    if isinstance(container, dict):
        return dict(zip(container, new, strict=True))
    return type(container)(new)
