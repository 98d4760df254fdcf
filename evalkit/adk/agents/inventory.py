"""Lists an agent's tools without running any, and what it can do that is no tool call."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.apps import App
from google.adk.tools import BaseTool, FunctionTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import BaseNode, FunctionNode

from evalkit._util.errors import describe
from evalkit._util.exits import contain_exits
from evalkit.adk.agents import tree
from evalkit.adk.agents.unstubbable import executes_code, is_remote, list_unstubbable
from evalkit.adk.tools import adk_private
from evalkit.adk.tools.kinds import Kind, classify, is_from_adk


@dataclass(frozen=True)
class ListedTool:
    name: str
    agent: str
    """The agent that has it, or the workflow's node that it is."""
    kind: Kind
    confirms: bool
    """Whether ADK asks for confirmation before some or all of its calls."""
    tool: BaseTool = field(repr=False, compare=False)

    @property
    def declaration(self) -> dict[str, Any]:
        """As the model is told it: a google-genai `FunctionDeclaration`, as JSON."""
        declared = adk_private.get_declaration(self.tool)
        if declared is None:
            return {"name": self.name, "description": self.tool.description}
        return declared.model_dump(mode="json", exclude_none=True)

    @property
    def parameters(self) -> dict[str, Any]:
        """The schema of its arguments."""
        declared = self.declaration
        return declared.get("parameters_json_schema") or declared.get("parameters") or {}

    @property
    def summary(self) -> str:
        """The first paragraph of its description."""
        about = self.declaration.get("description", "").strip().partition("\n\n")[0]
        return textwrap.shorten(about, 300)


@dataclass(frozen=True)
class UnlistedToolset:
    toolset: BaseToolset
    agent: str
    problem: str = ""
    """Why it could not be listed, if that was tried."""

    def __str__(self) -> str:
        return f"{type(self.toolset).__name__} of the agent {self.agent}"


@dataclass(frozen=True)
class Inventory:
    tools: list[ListedTool] = field(default_factory=list)
    toolsets: list[UnlistedToolset] = field(default_factory=list)
    beyond_reach: list[str] = field(default_factory=list)
    """Phrases for what acts without a tool call, and so cannot be stubbed or stopped."""
    runs_code: bool = False
    """Whether the tree holds code that may start agents of its own choosing."""
    open_ended: bool = False
    """Whether more tools may turn up at run time, also from a toolset, a callback or a plugin."""
    unstubbable: dict[str, str] = field(default_factory=dict)
    """A phrase for each code executor and remote agent, by its name in `tools.live`."""

    @property
    def ordinary(self) -> dict[str, ListedTool]:
        """Those that `tools.live` decides about. Of two with one name, the first."""
        found: dict[str, ListedTool] = {}
        for each in self.tools:
            if each.kind == "ordinary":
                found.setdefault(each.name, each)
        return found

    async def with_toolsets(self) -> Inventory:
        """Asks each toolset for its tools. That starts an MCP server, which the caller closes."""
        tools, failed = list(self.tools), []
        for each in self.toolsets:
            try:
                with contain_exits():
                    offered = await each.toolset.get_tools_with_prefix(None)
                tools += [_describe(tool, each.agent) for tool in offered]
            except Exception as error:
                failed.append(replace(each, problem=describe(error)))
        return replace(self, tools=tools, toolsets=failed)


def list_tools(app: App) -> Inventory:
    """What can be known without starting anything: toolsets are named, and not yet asked."""
    parts = tree.parts(app.root_agent)
    tools, toolsets, beyond = [], [], []
    as_tools: set[int] = set()
    bodies: set[int] = set()
    for owner, given in _find_tools(parts):
        if isinstance(given, BaseToolset):
            toolsets.append(UnlistedToolset(given, owner))
            continue
        tool = _as_tool(given)
        as_tools |= {id(given), id(getattr(tool, "node", None))}
        if classify(tool) == "ordinary":  # a workflow's nodes are then the tool's body
            bodies |= set(map(id, tree.parts(given)))
        if type(tool).run_async is not BaseTool.run_async or classify(tool) == "contained":
            tools.append(_describe(tool, owner))
        elif is_from_adk(type(tool)):
            beyond.append(f"{tool.name}, which the provider runs")
    code = {
        id(each): what for each in parts if id(each) not in as_tools and (what := _name_code(each))
    }
    for agent in (part for part in parts if isinstance(part, LlmAgent)):
        if agent.code_executor and not executes_code(agent):
            beyond.append(f"the code that the provider executes for {agent.name}")
    fields = (each for part in parts if isinstance(part, BaseAgent) for each in vars(part).items())
    callbacks = any(value for name, value in fields if name.endswith("_callback"))
    open_ended = bool(code or toolsets or callbacks or app.plugins)
    beyond = list(dict.fromkeys(beyond + [code[each] for each in code if each not in bodies]))
    return Inventory(tools, toolsets, beyond, bool(code), open_ended, list_unstubbable(parts))


def _find_tools(parts: list[Any]) -> Iterator[tuple[str, Any]]:
    for part in parts:
        if isinstance(part, LlmAgent):
            yield from ((part.name, tool) for tool in part.tools)
        elif isinstance(part, BaseNode):  # a tool node, or a custom agent that holds tools
            for value in vars(part).values():
                for each in value if isinstance(value, list | tuple) else [value]:
                    if isinstance(each, BaseTool | BaseToolset):
                        yield part.name, each


def _as_tool(given: Any) -> BaseTool:
    if isinstance(given, BaseNode):
        return adk_private.wrap_node(given)
    return given if isinstance(given, BaseTool) else FunctionTool(given)


def _describe(tool: BaseTool, owner: str) -> ListedTool:
    return ListedTool(
        tool.name, owner, classify(tool), adk_private.may_ask_confirmation(tool), tool
    )


def _name_code(part: object) -> str | None:
    if isinstance(part, FunctionNode):
        return f"the function node {part.name}"
    if not isinstance(part, BaseNode) or is_remote(part):
        return None
    if isinstance(part, BaseAgent):
        plain = type(part) in (LlmAgent, SequentialAgent, ParallelAgent, LoopAgent)
        return None if plain else f"the code of the agent {part.name}"
    return None if is_from_adk(type(part)) else f"the code of the node {part.name}"
