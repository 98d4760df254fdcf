"""Finds the installed plugins and the parts that they offer."""

from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import pluggy

from evalkit import hooks
from evalkit.errors import BadInput, describe, unknown
from evalkit.judge import Judge
from evalkit.loop import Loop
from evalkit.part import Part
from evalkit.source import Source
from evalkit.world import World

GROUPS: dict[str, type[Part]] = {"world": World, "judge": Judge, "loop": Loop, "source": Source}


@dataclass(frozen=True)
class Offer:
    part: type[Any]
    origin: str


@dataclass
class Registry:
    offers: dict[str, dict[str, Offer]] = field(default_factory=lambda: {g: {} for g in GROUPS})
    config_dirs: list[Path] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    """One line for each plugin that failed to load. The others still work."""

    def part(self, group: str, name: str) -> type[Any]:
        if name not in self.offers[group]:
            raise unknown(group, name, self.offers[group])
        return self.offers[group][name].part

    def add(self, plugin: object, origin: str) -> None:
        """Takes all that a plugin offers or, if any of it is wrong, nothing."""
        # A manager of its own, so that a fault is pinned on the plugin that has it.
        manager = pluggy.PluginManager(hooks.PROJECT)
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        manager.check_pending()
        offered = [
            (group, part)
            for group in GROUPS
            for parts in getattr(manager.hook, f"evalkit_{group}s")()
            for part in parts
        ]
        for group, part in offered:
            if not (isinstance(part, type) and issubclass(part, GROUPS[group])):
                raise BadInput(f"{part!r} is no subclass of evalkit.{GROUPS[group].__name__}")
            if taken := self.offers[group].get(part.name):
                raise BadInput(f"{group}={part.name} already comes from {taken.origin}")
        self.config_dirs += [Path(each).absolute() for each in manager.hook.evalkit_config_dir()]
        for group, part in offered:
            self.offers[group][part.name] = Offer(part, origin)


@cache
def installed() -> Registry:
    registry = Registry()
    # The bundled plugins go first, so that no other can take their names.
    points = entry_points(group=hooks.PROJECT)
    for point in sorted(points, key=lambda each: not _origin(each).startswith("adk-evalkit ")):
        try:
            registry.add(point.load(), _origin(point))
        except Exception as error:
            registry.broken.append(
                f"The plugin {point.name!r} from {_origin(point)} failed to load: {describe(error)}"
            )
    return registry


def _origin(point: EntryPoint) -> str:
    return f"{_package(point.dist)} ({point.module})"


@cache
def _package(distribution: Any) -> str:
    metadata = distribution.metadata
    return f"{metadata['Name']} {metadata['Version']}"
