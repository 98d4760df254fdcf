"""The texts that a loop rewrites: those that `loop.agents` and `loop.tools` name."""

from collections.abc import Iterator, Sequence

from google.adk.agents import LlmAgent
from google.adk.tools.agent_tool import AgentTool

from evalkit._util.errors import BadInput, suggest, unknown
from evalkit.adk.agents.inventory import Inventory, list_tools
from evalkit.adk.agents.texts import find_sharers, read_descriptions
from evalkit.adk.agents.tree import name_all_agents
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.core.text_ids import TextId
from evalkit.loop import display
from evalkit.parts.loop import Loop
from evalkit.store.records import Instructions


def choose_texts(
    agent: AgentUnderTest, options: Loop.Options, inventory: Inventory, texts: Instructions
) -> Instructions:
    """`texts` are all that there are to start from."""
    tools = options.tools
    if options.agents == "auto":
        start = {name: texts[name] for name in _list_all(agent, inventory, texts)}
        if tools is None:
            own = (TextId(e.agent, "tool", e.name) for e in inventory.tools if e.kind == "ordinary")
            tools = [each.name for each in own if each.name in texts and each.is_file_name]
    else:
        start = _choose_named(agent, options.agents, texts)
    for name, text in _choose_tools(agent, tools or [], inventory, texts).items():
        # An `AgentTool`'s description is its agent's.
        if TextId(TextId.parse(name).tool, "description").name not in start:
            start[name] = text
    if start:
        return start
    if options.agents == []:
        raise BadInput("loop.agents is an empty list. Name an agent, or leave it out for the root.")
    raise BadInput(
        "loop.agents=auto finds no text to rewrite. If an instruction is a function, give it a "
        "text to start from, with instruction=AGENT.txt."
    )


def _list_all(agent: AgentUnderTest, inventory: Inventory, texts: Instructions) -> Iterator[str]:
    """Every instruction that is text, and the description of each agent that a model may pick."""
    for name in agent.agents:
        static = TextId(name, "static_instruction").name
        if static in texts and not texts.get(name, "").strip():
            yield static
        elif name in texts:
            yield name
    as_tools = {
        each.tool.agent.name for each in inventory.tools if isinstance(each.tool, AgentTool)
    }
    for name, each in name_all_agents(agent.app.root_agent).items():
        if isinstance(each.parent_agent, LlmAgent) or name in as_tools:
            yield TextId(name, "description").name


def _choose_named(
    agent: AgentUnderTest, names: Sequence[str] | None, texts: Instructions
) -> Instructions:
    if names is None and agent.root_name not in agent.agents:
        raise BadInput(
            f"The root agent {agent.root_name} takes no instruction. "
            f"Set loop.agents to auto, or to any of: {', '.join(agent.agents)}."
        )
    named = [agent.root_name] if names is None else names
    chosen = {target.name: target for target in (_choose(agent, name, texts) for name in named)}
    for target in (each for each in chosen.values() if each.kind != "description"):
        static = TextId(target.agent, "static_instruction").name
        if static not in chosen and agent.agents[target.agent].static_instruction:
            display.warn_static_stays(target.agent, static if static in texts else None)
    return {name: texts[name] for name in chosen}


def _choose_tools(
    agent: AgentUnderTest, names: Sequence[str], inventory: Inventory, texts: Instructions
) -> Instructions:
    """A tool that several agents share is one text, under the name of the first."""
    offered = [each for each in read_descriptions(inventory) if each.agent in agent.agents]
    unlisted = list_tools(agent.app)
    chosen: list[TextId] = []
    for name in names:
        found = [each for each in offered if name in (each.tool, each.name)]
        if not found:
            _refuse_tool(name, offered, inventory)
        for target in found:
            if not target.is_file_name:
                raise BadInput(f"loop.tools: no file could be named for the tool {name!r}.")
            sharers = find_sharers(target, unlisted)
            if not any(each.tool == target.tool and each.agent in sharers for each in chosen):
                chosen.append(target)
    return {target.name: texts[target.name] for target in chosen}


def _choose(agent: AgentUnderTest, name: str, texts: Instructions) -> TextId:
    target = TextId.parse(name)
    if name in agent.descriptions:
        return target
    if target.agent not in agent.agents or target.kind == "tool":
        raise unknown("agent in loop.agents:", name, agent.agents)
    static = TextId(target.agent, "static_instruction")
    if static.name in texts and (target == static or not texts.get(name, "").strip()):
        return static
    if target == static:
        raise BadInput(f"loop.agents: {target.agent} has no static_instruction of text alone.")
    if name not in texts:
        raise BadInput(
            f"The instruction of {name} is a function, which a loop cannot rewrite. "
            f"Give it a text to start from, with instruction={name}.txt."
        )
    return target


def _refuse_tool(name: str, offered: Sequence[TextId], inventory: Inventory) -> None:
    if any(not each.problem for each in inventory.toolsets):
        display.warn_tool_unplanned(name)
        return
    failures = (f"The {each} could not be listed ({each.problem})." for each in inventory.toolsets)
    hint = suggest(name, dict.fromkeys(each.tool for each in offered))
    raise BadInput(" ".join([f"loop.tools: no agent has the tool {name!r}.", *failures, hint]))
