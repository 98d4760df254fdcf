"""The agent that sits the exam, whoever's it is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models import BaseLlm

from evalkit.agents import loading, tree
from evalkit.config.settings import Settings
from evalkit.errors import BadInput
from evalkit.models.access import Models
from evalkit.records import Instructions
from evalkit.world import World


@dataclass(frozen=True)
class Examinee:
    app: App
    folder: Path | None = None
    reset: Callable[[], object] | None = None
    """Called before each attempt, which must then run alone."""

    @classmethod
    def load(cls, settings: Settings, world: World, given: object = None) -> Examinee:
        """`given` is an agent or an app handed over in Python."""
        if given is not None:
            return cls(loading.as_app(given))
        if settings.agent.path:
            found = loading.load(settings.agent.path)
            return cls(found.app, found.folder, found.reset)
        if settings.agent.kind != "default" or (agent := world.agent()) is None:
            raise BadInput(f"world={world.name} needs an agent. Set agent.path to its folder.")
        return cls(App(name=world.name, root_agent=agent))

    @property
    def name(self) -> str:
        return self.app.name

    @property
    def root_name(self) -> str:
        assert self.app.root_agent
        return self.app.root_agent.name

    @property
    def agents(self) -> dict[str, LlmAgent]:
        return {agent.name: agent for agent in tree.llm_agents(self.app.root_agent)}

    @property
    def root_model(self) -> str | BaseLlm | None:
        return next(map(tree.own_model, self.agents.values()), None)

    @property
    def instructions(self) -> Instructions:
        """Those that are text. One that is a function can be neither shown nor rewritten."""
        found = {name: agent.instruction for name, agent in self.agents.items()}
        return {name: text for name, text in found.items() if isinstance(text, str)}

    def dressed(self, models: Models, instructions: Instructions) -> App:
        """A copy of the app with these instructions, whose every model is behind a door."""

        def change(agent: LlmAgent) -> dict[str, Any]:
            return {
                "model": models.for_agent(agent.name, tree.own_model(agent)),
                "instruction": instructions.get(agent.name, agent.instruction),
            }

        return self.app.model_copy(update={"root_agent": tree.copied(self.app.root_agent, change)})

    async def close(self) -> None:
        """Closes toolsets and plugins, once, after the last attempt."""
