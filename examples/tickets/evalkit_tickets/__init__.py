"""The plugin's hooks. The entry point in pyproject.toml names this module."""

from pathlib import Path

from evalkit import Judge, Loop, World, hookimpl
from evalkit_tickets.fewshot import FewShot
from evalkit_tickets.label import Label
from evalkit_tickets.suitable import Suitable
from evalkit_tickets.world import Tickets


@hookimpl
def evalkit_worlds() -> list[type[World]]:
    return [Tickets]


@hookimpl
def evalkit_judges() -> list[type[Judge]]:
    return [Label, Suitable]


@hookimpl
def evalkit_loops() -> list[type[Loop]]:
    return [FewShot]


@hookimpl
def evalkit_config_dir() -> Path:
    return Path(__file__).parent / "conf"
