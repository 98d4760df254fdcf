"""The texts that a loop rewrites: those that `loop.agents` and `loop.tools` name."""

from collections.abc import Sequence

from evalkit._util.errors import BadInput, suggest, unknown
from evalkit.adk.agents.inventory import Inventory, list_tools
from evalkit.adk.agents.texts import find_sharers, read_descriptions
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.core.text_ids import TextId
from evalkit.loop import display
from evalkit.store.records import Instructions


def choose_instructions(
    agent: AgentUnderTest, names: Sequence[str] | None, texts: Instructions
) -> Instructions:
    """`texts` are all that there are to start from."""
    if names is None and agent.root_name not in agent.agents:
        raise BadInput(
            f"The root agent {agent.root_name} takes no instruction. "
            f"Set loop.agents to any of: {', '.join(agent.agents)}."
        )
    named = [agent.root_name] if names is None else names
    chosen = {target.name: target for target in (_choose(agent, name, texts) for name in named)}
    for target in chosen.values():
        static = TextId(target.agent, "static_instruction").name
        if static not in chosen and agent.agents[target.agent].static_instruction:
            display.warn_static_stays(target.agent, static if static in texts else None)
    return {name: texts[name] for name in chosen}


def choose_descriptions(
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
