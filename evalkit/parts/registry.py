"""Finds the installed plugins and the parts that they offer."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import pluggy

from evalkit._util.errors import BadInput, describe, unknown
from evalkit.parts import hooks
from evalkit.parts.judge import Judge
from evalkit.parts.loop import Loop
from evalkit.parts.part import Part
from evalkit.parts.section import RESERVED_NAMES, Section
from evalkit.parts.source import Source
from evalkit.parts.task import SWEEP, Task
from evalkit.parts.world import World

GROUPS: dict[str, type[Part]] = {
    "world": World,
    "judge": Judge,
    "loop": Loop,
    "source": Source,
    "task": Task,
}
_KINDS = GROUPS | {"section": Section}

_NAME = re.compile(r"[A-Za-z_][\w-]*")
_RESERVED = ("none", "null")
_BUNDLED = "adk-evalkit "
_BUILT_IN = (
    "evalkit.tasks.builtin",
    "evalkit.gate.section",
    "evalkit.tasks.calibrate.section",
    "evalkit.tasks.probe.section",
    "evalkit.loop.section",
    "evalkit.cli.sweep_section",
)
"""Plugins that need no entry point, like pytest's own."""


@dataclass(frozen=True)
class Registration:
    part: type[Any]
    origin: str

    @property
    def is_bundled(self) -> bool:
        return self.origin.startswith(_BUNDLED)


@dataclass
class Registry:
    offers: dict[str, dict[str, Registration]] = field(
        default_factory=lambda: {g: {} for g in GROUPS}
    )
    sections: dict[str, Registration] = field(default_factory=dict)
    """Apart from `offers`, since no config chooses them."""
    config_dirs: list[Path] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    """One line for each plugin that failed to load. The others still work."""
    plugins: list[pluggy.HookRelay] = field(default_factory=list)

    def part(self, group: str, name: str) -> type[Any]:
        if name not in self.offers[group]:
            raise unknown(group, name, self.offers[group])
        return self.offers[group][name].part

    def find_task(self, name: object) -> type[Task]:
        """The task of a config or a stored run. One that is not installed declares nothing."""
        offer = self.offers["task"].get(str(name))
        return offer.part if offer else Task

    def announce(self, job: object) -> list[Callable[[Any], Awaitable[object]]]:
        """Shows every plugin a job that is about to start. Gives what they would do after it."""
        return [each for hook in self.plugins for each in hook.evalkit_before_task(job=job)]

    def add(self, plugin: object, origin: str) -> None:
        """Takes all that a plugin offers or, if any of it is wrong, nothing."""
        hook = _checked_hooks(plugin)
        offered: dict[tuple[str, str], Registration] = {}
        known = self.offers | {"section": self.sections}
        for group in known:
            for part in _parts(group, getattr(hook, f"evalkit_{group}s")()):
                if taken := known[group].get(part.name) or offered.get((group, part.name)):
                    raise BadInput(f"{group}={part.name} already comes from {taken.origin}")
                offered[group, part.name] = Registration(part, origin)
        folders = [Path(each).absolute() for each in hook.evalkit_config_dir()]
        if missing := [folder for folder in folders if not folder.is_dir()]:
            raise BadInput(f"its config folder {missing[0]} does not exist")
        self.config_dirs += folders
        self.plugins.append(hook)
        for (group, name), offer in offered.items():
            known[group][name] = offer


def _checked_hooks(plugin: object) -> pluggy.HookRelay:
    # A manager of its own, so that a fault is pinned on the plugin that has it.
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    known = list(vars(manager.hook))
    manager.register(plugin)
    for name, caller in vars(manager.hook).items():
        marked = caller.get_hookimpls()
        if name not in known and not all(each.optionalhook for each in marked):
            raise unknown("hook", name, known)
        if name in known and not marked and hasattr(plugin, name):
            raise BadInput(f"{name} lacks the decorator @evalkit.hookimpl")
    return manager.hook


def _parts(group: str, answers: Iterable[Any]) -> Iterator[type[Part]]:
    for answer in answers:
        if not isinstance(answer, Iterable):
            raise BadInput(f"evalkit_{group}s must return a list of classes, not {answer!r}")
        for part in answer:
            if not (isinstance(part, type) and issubclass(part, _KINDS[group])):
                raise BadInput(f"{part!r} is no subclass of evalkit.{_KINDS[group].__name__}")
            name = getattr(part, "name", None)
            if not (isinstance(name, str) and _NAME.fullmatch(name)) or name in _RESERVED:
                raise BadInput(f"{part.__name__} needs a `name`: one word that {group}= can take")
            if group == "section" and name in RESERVED_NAMES:
                raise BadInput(f"{part.__name__} needs another `name`: the report has a {name}")
            if group == "task" and name == SWEEP:
                raise BadInput(f"{part.__name__} needs another `name`: that of sweeps is taken")
            if lacking := sorted(getattr(part, "__abstractmethods__", ())):
                raise BadInput(f"{part.__name__} does not define {' or '.join(lacking)}")
            yield part


@cache
def installed() -> Registry:
    registry = Registry()
    # The bundled plugins go first, so that no other can take their names.
    for module in _BUILT_IN:
        registry.add(import_module(module), f"{_BUNDLED}({module})")
    points = entry_points(group=hooks.PROJECT)
    for point in sorted(points, key=lambda each: not _origin(each).startswith(_BUNDLED)):
        try:
            registry.add(point.load(), _origin(point))
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, BadInput) else describe(error)
            registry.broken.append(
                f"The plugin {point.name!r} from {_origin(point)} failed to load: "
                + " ".join(cause.split())
            )
    return registry


def _origin(point: EntryPoint) -> str:
    return f"{_package(point.dist)} ({point.module})"


@cache
def _package(distribution: Any) -> str:
    metadata = distribution.metadata
    return f"{metadata['Name']} {metadata['Version']}"
