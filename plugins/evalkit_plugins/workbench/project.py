"""The config, cases and agent as a command would find them now."""

import asyncio
import os.path
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from evalkit._util.digest import digest
from evalkit.adk.agents.inventory import Inventory, list_tools
from evalkit.adk.agents.own_files import list_own_files
from evalkit.adk.agents.version import list_backend_files
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.config.settings import ComponentSpec, Settings
from evalkit.core.text_ids import TextId
from evalkit.job.prepare import load_agent, read_tools
from evalkit.job.selection import build_world
from evalkit.parts.loop import Loop
from evalkit.parts.task import CASE_KEYS
from evalkit.parts.world import World
from evalkit.runner import instructions
from evalkit.runner.tool_notice import list_live_tools
from evalkit.store.agent_version import AgentVersion
from evalkit.store.install_path import Place
from evalkit.store.records import Instructions
from evalkit_plugins.workbench.cases import Cases
from evalkit_plugins.workbench.commands import Commands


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
    version: AgentVersion
    list_agent_files: Callable[[], dict[str, Path]]
    """As they are now, since a folder of prompts may gain one."""
    own: Instructions
    """The texts in the agent's code."""
    live: Instructions
    """Those that can be edited, as an exam would use them."""
    inventory: Inventory
    tools: ToolPolicy

    @classmethod
    def load(cls, commands: Commands) -> Self:
        """Needs no key, and calls no model."""
        settings = commands.compose_exam()
        loop = commands.compose(commands.build_gated("task=run")).loop
        world = build_world(settings)
        cases = Cases.of(world)
        agent = load_agent(settings, world)
        try:
            tools, version = read_tools(settings, agent)
            own, inventory = agent.list_texts(), list_tools(agent.app)
            given = instructions.resolve(
                settings.instruction, "instruction", world, agent, settings.install.path
            )
        finally:
            with ThreadPoolExecutor() as pool:  # this thread may have a loop already
                pool.submit(asyncio.run, agent.close()).result()
        texts = {n: text for n, text in own.items() if TextId.parse(n).kind.endswith("instruction")}
        live = {name: text for name, text in (texts | given).items() if text.strip()}
        return cls(
            settings=settings,
            loop=loop,
            world=world,
            cases=cases,
            agent_name=agent.name,
            agent_folder=agent.folder,
            version=version,
            list_agent_files=partial(list_own_files, agent, settings.exam_paths),
            own=own,
            live=live,
            inventory=inventory,
            tools=tools,
        )

    def list_real_tools(self) -> list[str]:
        """All that may act for real, on a message that brings no stubs of its own."""
        return list_live_tools(self.inventory, self.tools, []) + self.inventory.beyond_reach

    def select_unsealed(self, split: str | None = None) -> list[str]:
        """The overrides for a whole exam or split, whatever part the project's file chooses."""
        chosen = {key: "null" for key in CASE_KEYS if getattr(self.settings, key)}
        chosen |= {"split": split} if split else {"skip_sealed": "true"}
        return [f"{key}={value}" for key, value in chosen.items()]

    def list_version_files(self) -> list[Path]:
        """Those of the agent and of its backend, as they are now."""
        spec = self.settings.tools.backend
        backend = list_backend_files(spec, self.settings.exam_paths) if spec else {}
        return [*self.list_agent_files().values(), *backend.values()]

    def stamp_sources(self) -> str:
        """Changes when a file that the project was read from does."""
        return _stamp([*self._list_exam_files(), *self.list_version_files()])

    def stamp_exam(self) -> str:
        """Changes with the agent's version, and with the config, the cases and the judges."""
        return digest([self.version.id, _stamp(self._list_exam_files())])

    def _list_exam_files(self) -> Iterator[Path]:
        settings = self.settings
        named = [settings.project.path, settings.tools.stubs, settings.instruction, settings.prices]
        named.append(Place.at(settings.install.path).path)
        for options in (settings.world.options, *(judge.options for judge in settings.judge)):
            named += [value for _, value in options if isinstance(value, str | Path)]
        for path in (Path(each) for each in named if each):
            # Not `Path.is_dir`, which raises on an option that is a long text.
            yield from path.rglob("*") if os.path.isdir(path) else [path]  # noqa: PTH112
            yield path.parent / "test_config.json"  # which changes the judges by appearing


def _stamp(paths: Iterable[Path]) -> str:
    stamps = []
    for path in paths:
        with suppress(OSError):
            stat = path.stat()
            stamps.append((str(path), stat.st_mtime_ns, stat.st_size))
    return digest(sorted(stamps))
