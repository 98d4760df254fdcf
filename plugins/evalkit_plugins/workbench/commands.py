"""The arguments of the commands that the workbench runs. No text of a request is ever among them.

A request chooses among what the project has, and what it types is written to a file.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evalkit.config.compose import load
from evalkit.config.overrides import as_text, quoted
from evalkit.config.project.file import NAME
from evalkit.config.settings import Settings, keys_of
from evalkit.parts.registry import installed
from evalkit.reports.console import shortest
from evalkit.store.install_path import Place
from evalkit.store.ledger import Ledger

_NEVER = ("task", "serve", "report", "name", "baseline", "install.force", "install.edit")
_OF_AN_EXAM = ("cases", "tags", "split", "skip_sealed", "fail_under")
_OF_A_GATE = ("gate", "margin", "baseline_model")
_OVER_A_STORED_RUN = ("config", "runs_dir", "mlflow", "limits", "tools.live", "install.path")


@dataclass(frozen=True)
class Commands:
    overrides: list[str]
    """Those that the workbench was started with, and that its commands should have too."""
    config_dir: Path | None
    installs: tuple[str, Ledger] | None = None
    """For a world's own agent, the world's name and the record of what is installed for it."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        implied = f"config={quoted(str(Path(NAME).absolute()))}"
        overrides = [each for each in _drop(settings.overrides, _NEVER) if each != implied]
        ledger = Ledger(Place.at(settings.install.path).folder)
        installs = None if settings.agent.path else (settings.world.name, ledger)
        return cls(overrides, settings.config_dir, installs)

    @property
    def flags(self) -> list[str]:
        return [f"--config-dir={self.config_dir}"] if self.config_dir else []

    def compose(self, arguments: list[str]) -> Settings:
        """What the command would find."""
        return load([each for each in arguments if each not in self.flags], self.config_dir)

    def compose_exam(self) -> Settings:
        return self.compose(self.build_plain("task=run"))

    def build_plain(self, *own: str) -> list[str]:
        return self._build([*own, "loop=none"], (*_OF_AN_EXAM, *_OF_A_GATE))

    def build_gated(self, *own: str) -> list[str]:
        return self._build(list(own), _OF_AN_EXAM)

    def build_on_run(self, *own: str) -> list[str]:
        """The run brings its config, but where things are kept and what is allowed still hold."""
        kept = (each for each in self.overrides if _is_under(each, _OVER_A_STORED_RUN))
        return [*self.flags, *own, *_keep_read(kept, own)]

    def _build(self, own: list[str], misfits: Iterable[str]) -> list[str]:
        kept = _drop(self._add_installed(self.overrides), {*keys_of(own), *misfits})
        return [*self.flags, *_keep_read(kept, own), *own]

    def _add_installed(self, overrides: list[str]) -> list[str]:
        """A world's agent has no code for an install to edit, and so is given the winner."""
        if self.installs:
            world, ledger = self.installs
            if any(each.app == world for each in ledger.active_installs().values()):
                return [*_drop(overrides, ["instruction"]), "instruction=installed"]
        return overrides


def spell(key: str, value: str | Path | list[str]) -> str:
    """An override whose value Hydra reads as mere text, whatever it holds."""
    if isinstance(value, list):
        return f"{key}=[{','.join(map(as_text, value))}]"
    if isinstance(value, Path):
        value = str(shortest(value))
    is_plain = re.fullmatch(r"[\w.-]*/[\w./-]+", value, re.ASCII)
    return f"{key}={value if is_plain else as_text(value)}"


def _keep_read(overrides: Iterable[str], own: Iterable[str]) -> list[str]:
    """Those that the command's task reads. A resume names no task, and reads all that it gets."""
    names = [each.removeprefix("task=") for each in own if each.startswith("task=")]
    tasks = [installed().part("task", name) for name in names]
    return [each for each in overrides if all(t.accepts(*keys_of([each])) for t in tasks)]


def _drop(overrides: Iterable[str], keys: Iterable[str]) -> list[str]:
    return [each for each in overrides if not _is_under(each, keys)]


def _is_under(override: str, keys: Iterable[str]) -> bool:
    [own] = keys_of([override])
    return any(f"{own}.".startswith(f"{key}.") for key in keys)
