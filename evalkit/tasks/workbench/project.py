"""The config, cases and agent as a command would find them now."""

import asyncio
import os.path
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evalkit._util.digest import digest
from evalkit.adk.agents.inventory import Inventory, list_tools
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.config.settings import ComponentSpec, Settings
from evalkit.core.loop import Loop
from evalkit.core.targets import Target
from evalkit.core.world import World
from evalkit.runner import instructions
from evalkit.runner.tool_notice import list_live_tools
from evalkit.store.install_path import Place
from evalkit.store.records import Instructions
from evalkit.tasks.prepare import load_agent
from evalkit.tasks.workbench.cases import Cases
from evalkit.tasks.workbench.commands import Commands
from evalkit.tasks.worlds import build_world

_AGENT_FILES = (".py", ".yaml", ".yml", ".txt", ".md")


@dataclass(frozen=True)
class Project:
    settings: Settings
    """Those of a plain exam."""
    loop: ComponentSpec[Loop] | None
    """The one that the project chooses, if it does."""
    world: World
    cases: Cases
    agent_name: str
    agent_folder: Path | None
    own: Instructions
    """The texts in the agent's code."""
    live: Instructions
    """Those that can be edited, as an exam would use them."""
    inventory: Inventory
    tools: ToolPolicy

    @classmethod
    def load(cls, commands: Commands) -> Self:
        """Needs no key, and calls no model."""
        settings = commands.compose(commands.build_plain("task=run"))
        loop = commands.compose(commands.build_gated("task=run")).loop
        world = build_world(settings)
        cases, tools = Cases.of(world), ToolPolicy.read(settings)
        agent = load_agent(settings, world)
        try:
            own, inventory = agent.list_texts(), list_tools(agent.app)
            given = instructions.resolve(
                settings.instruction, "instruction", world, agent, settings.install.path
            )
        finally:
            with ThreadPoolExecutor() as pool:  # this thread may have a loop already
                pool.submit(asyncio.run, agent.close()).result()
        texts = {name: text for name, text in own.items() if Target.parse(name).kind != "tool"}
        live = {name: text for name, text in (texts | given).items() if text.strip()}
        return cls(
            settings, loop, world, cases, agent.name, agent.folder, own, live, inventory, tools
        )

    def list_real_tools(self) -> list[str]:
        """All that may act for real, on a message that brings no stubs of its own."""
        return list_live_tools(self.inventory, self.tools, []) + self.inventory.beyond_reach

    def stamp_sources(self) -> str:
        """Changes when a file that the project was read from does."""
        stamps = []
        for path in self._list_sources():
            with suppress(OSError):
                stat = path.stat()
                stamps.append((str(path), stat.st_mtime_ns, stat.st_size))
        return digest(sorted(stamps))

    def _list_sources(self) -> Iterator[Path]:
        settings = self.settings
        named = [settings.project.path, settings.tools.stubs, settings.instruction]
        named.append(Place.at(settings.install.path).path)
        for options in (settings.world.options, *(judge.options for judge in settings.judge)):
            named += [value for _, value in options if isinstance(value, str | Path)]
        for path in (Path(each) for each in named if each):
            # Not `Path.is_dir`, which raises on an option that is a long text.
            yield from path.rglob("*") if os.path.isdir(path) else [path]  # noqa: PTH112
        beside_agent = self.agent_folder.iterdir() if self.agent_folder else ()
        yield from (path for path in beside_agent if path.suffix in _AGENT_FILES)
