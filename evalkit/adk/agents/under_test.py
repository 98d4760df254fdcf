"""The agent that is examined: the user's own, or a world's."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Self

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models import BaseLlm
from google.adk.tools.base_toolset import BaseToolset

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.exits import contain_exits
from evalkit.adk.agents import loading, texts, tree
from evalkit.adk.agents.instrument import instrument
from evalkit.adk.agents.inventory import Inventory, list_tools
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.tools.cache import ToolCache
from evalkit.config.settings import AgentOptions
from evalkit.core.crashes import explain
from evalkit.core.text_ids import TextId
from evalkit.parts.world import World
from evalkit.store.records import Instructions

SECONDS_TO_CLOSE = 10


class AgentUnderTest(loading.Loaded):
    @classmethod
    def load(cls, options: AgentOptions, world: World, model: str, given: object = None) -> Self:
        """`model` is for the world's agent. `given` is an agent or an app handed over in Python."""
        if given is not None:
            return cls(loading.as_app(given))
        if options.url:
            raise BadInput(
                "This needs the agent's code, which agent.url does not give. Set agent.path."
            )
        if options.path:
            found = loading.load(options.path)
            return cls(found.app, found.folder, found.reset, found.release, found.source)
        if options.kind != "default" or (agent := loading.build_agent(world, model)) is None:
            raise BadInput(f"world={world.name} needs an agent. Set agent.path to its folder.")
        return cls(loading.as_app(agent, world.name))

    @property
    def name(self) -> str:
        return self.app.name

    @property
    def root_name(self) -> str:
        assert self.app.root_agent
        return self.app.root_agent.name

    @property
    def agents(self) -> dict[str, LlmAgent]:
        return tree.name_agents(self.app.root_agent)

    @property
    def root_model(self) -> str | BaseLlm | None:
        return next(map(tree.own_model, self.agents.values()), None)

    @property
    def instructions(self) -> Instructions:
        """Those that are text. One that is a function can be neither shown nor rewritten."""
        found = {name: agent.instruction for name, agent in self.agents.items()}
        return {name: text for name, text in found.items() if isinstance(text, str)}

    @property
    def descriptions(self) -> Instructions:
        """Those of all agents, with or without a model, as `AGENT.description`."""
        found = tree.name_all_agents(self.app.root_agent)
        return {TextId(name, "description").name: a.description for name, a in found.items()}

    def list_texts(self, inventory: Inventory | None = None) -> Instructions:
        """All that can be rewritten. A toolset's tools count if `inventory` has listed them."""
        agents, found = self.agents, self.instructions
        for name, agent in agents.items():
            if static := texts.read_static(agent.static_instruction):
                found[TextId(name, "static_instruction").name] = static
        found |= self.descriptions
        tools = texts.read_descriptions(inventory or list_tools(self.app))
        return found | {each.name: text for each, text in tools.items() if each.agent in agents}

    def list_global_instructions(self) -> list[str]:
        """Those of its agents and plugins, which no loop rewrites."""
        holders = [*self.agents.values(), *self.app.plugins]
        found = (getattr(each, "global_instruction", None) for each in holders)
        return [each for each in found if isinstance(each, str)]

    def instrumented(
        self, models: ModelAccess, instructions: Instructions, cache: ToolCache | None = None
    ) -> App:
        """A copy of the app with these instructions, whose every model is a `ManagedLlm`."""
        return instrument(self.app, models, instructions, cache)

    @asynccontextmanager
    async def closing_if_refused(self) -> AsyncIterator[None]:
        """For checks that may start a toolset's server, before there is a run to close it."""
        try:
            yield
        except BadInput:
            await self.close()
            raise

    async def close(self) -> None:
        """Closes toolsets and plugins, once, after the last attempt."""
        toolsets = [p for p in tree.parts(self.app.root_agent) if isinstance(p, BaseToolset)]
        for toolset in toolsets:
            await _close(type(toolset).__name__, toolset.close)
        for plugin in self.app.plugins:
            await _close(f"the plugin {plugin.name}", plugin.close)
        if self.release:
            await _close("what get_agent_async opened", self.release)


async def _close(what: str, close: Callable[[], Awaitable[None]]) -> None:
    try:
        with contain_exits():
            async with asyncio.timeout(SECONDS_TO_CLOSE):
                await close()
    except Exception as error:  # the results are in, and must not be lost to this
        terminal.warn(f"Could not close {what}: {explain(error)}")
