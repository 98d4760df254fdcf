"""Reads and replaces what an agent's model is told: instructions and descriptions."""

import copy
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.apps import App
from google.adk.models import LlmRequest
from google.adk.tools import BaseTool
from google.adk.tools.agent_tool import AgentTool
from google.genai import types

from evalkit.adk.agents import tree
from evalkit.adk.agents.inventory import Inventory, list_tools
from evalkit.adk.models.calls import list_texts
from evalkit.adk.tools import adk_private
from evalkit.core.text_ids import TextId


def read_static(instruction: object) -> str | None:
    """A `static_instruction` as ADK joins it. `None` if it holds more than text, such as a file."""
    texts = list_texts(instruction)
    return None if None in texts else "\n\n".join(filter(None, texts))


def read_descriptions(inventory: Inventory) -> dict[TextId, str]:
    """Those of the tools that a model is offered, without what ADK adds to them."""
    found = {}
    for each in inventory.tools:
        with suppress(Exception):  # a tool that ADK cannot declare fails in the attempts
            if declared := adk_private.get_declaration(each.tool):
                own, _ = _split(each.tool, declared.description or "")
                found[TextId(each.agent, "tool", each.name)] = own
    return found


def find_sharers(target: TextId, inventory: Inventory) -> set[str]:
    """The agents that have this very tool, and so get its new description once that is shipped."""
    named = {each.agent: each.tool for each in inventory.tools if each.name == target.tool}
    if own := named.get(target.agent):
        return {agent for agent, tool in named.items() if tool.description == own.description}
    toolsets = {id(each.toolset) for each in inventory.toolsets if each.agent == target.agent}
    return {target.agent, *(e.agent for e in inventory.toolsets if id(e.toolset) in toolsets)}


def plan_rewrite(app: App, wanted: Mapping[str, str]) -> tree.Change:
    """Gives the fields by which the copy of an agent gets the `wanted` texts."""
    first = tree.name_agents(app.root_agent)
    tools = [target for target in map(TextId.parse, wanted) if target.kind == "tool"]
    inventory = list_tools(app) if tools else Inventory()
    descriptions: dict[str, dict[str, str]] = {}
    for target in tools:
        for name in find_sharers(target, inventory):
            descriptions.setdefault(name, {})[target.tool] = wanted[target.name]

    def change(agent: LlmAgent) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for target in TextId(agent.name), TextId(agent.name, "static_instruction"):
            # Names are unique only among siblings, and a namesake keeps its own text.
            own = getattr(first.get(agent.name, agent), target.kind)
            if target.name in wanted and getattr(agent, target.kind) == own:
                fields[target.kind] = wanted[target.name]
        if agent.name in descriptions:
            # First, so that the user's callbacks meet the request that the shipped tool makes.
            own = agent.canonical_before_model_callbacks
            fields["before_model_callback"] = [_describing(descriptions[agent.name]), *own]
        return fields

    return change


def describe_agents(copied_root: Any, wanted: Mapping[str, str]) -> None:
    """Gives the agents in a copy of the tree their `wanted` descriptions."""
    for name, agent in tree.name_all_agents(copied_root).items():
        agent.description = wanted.get(TextId(name, "description").name, agent.description)


def list_declarations(request: LlmRequest) -> list[types.FunctionDeclaration]:
    tools = (tool for tool in request.config.tools or () if isinstance(tool, types.Tool))
    return [each for tool in tools for each in tool.function_declarations or ()]


def _describing(texts: Mapping[str, str]) -> Callable[..., Any]:
    """Only the request changes. The tools stay the user's, with their guards and their stubs."""

    async def describe_tools(callback_context: CallbackContext, llm_request: LlmRequest) -> None:
        # A tool may hand out the same declaration to every request.
        llm_request.config.tools = [
            copy.deepcopy(t) for t in llm_request.config.tools or ()
        ] or None
        for declared in list_declarations(llm_request):
            name, sent = declared.name or "", declared.description or ""
            if name in texts and (tool := llm_request.tools_dict.get(name)):
                declared.description = await _declare(tool, texts[name], sent, callback_context)

    return describe_tools


async def _declare(tool: BaseTool, text: str, sent: str, context: CallbackContext) -> str | None:
    """What ADK would send in place of `sent`, if the tool's own description were `text`."""
    if hasattr(tool, "raw_mcp_tool"):  # ADK fences what a server says as untrusted
        twin, request = copy.copy(tool), LlmRequest()
        twin.description = text
        await twin.process_llm_request(tool_context=context, llm_request=request)
        return list_declarations(request)[0].description
    own, addition = _split(tool, sent)
    return text + addition if own else "\n\n".join(filter(None, [text, addition]))


def _split(tool: BaseTool, declared: str) -> tuple[str, str]:
    """The user's words, and the note that ADK adds for a long-running tool or a task's agent."""
    own = tool.agent.description if isinstance(tool, AgentTool) else tool.description
    if (tool.is_long_running or isinstance(tool, AgentTool)) and declared.startswith(own):
        return own, declared.removeprefix(own)
    return declared, ""
