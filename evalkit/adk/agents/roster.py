"""Lists the tools and agents of which an exam's coverage can say that they never ran."""

from google.adk.agents import LlmAgent
from google.adk.apps import App

from evalkit.adk.agents import tree
from evalkit.adk.agents.inventory import list_tools
from evalkit.adk.agents.unstubbable import is_remote
from evalkit.stats.coverage import Roster


def read_roster(app: App) -> Roster:
    """Starts no toolset. What code runs, such as a workflow's tool node, may leave no trace."""
    inventory, with_model = list_tools(app), tree.name_agents(app.root_agent)
    agents: dict[str, list[str]] = {}
    for agent in tree.list_agents(app.root_agent):
        within = [] if isinstance(agent, LlmAgent) else tree.list_agents(agent)[1:]
        if within or isinstance(agent, LlmAgent) or is_remote(agent):
            agents[agent.name] = [each.name for each in within]
    own = [each for each in inventory.tools if each.agent in with_model]
    agent_tools = [each.name for each in own if each.kind == "delegating" and each.name in agents]
    return Roster(
        tools=[each.name for each in own if each.kind == "ordinary" or each.name in agent_tools],
        agent_tools=agent_tools,
        agents=agents,
        with_toolsets=[
            *{each.agent: None for each in inventory.toolsets if each.agent in with_model}
        ],
    )
