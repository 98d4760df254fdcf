"""The hooks that a plugin implements. Bundled parts use the same ones."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from evalkit.parts.judge import Judge
    from evalkit.parts.loop import Loop
    from evalkit.parts.section import Section
    from evalkit.parts.source import Source
    from evalkit.parts.task import Task
    from evalkit.parts.world import World

PROJECT = "evalkit"
"""Also the entry point group."""

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def evalkit_worlds() -> Iterable[type[World]]:
    """The choices that the plugin adds to `world=`."""
    return ()


@hookspec
def evalkit_judges() -> Iterable[type[Judge]]:
    """The choices that the plugin adds to `judge=` and `audit=`."""
    return ()


@hookspec
def evalkit_loops() -> Iterable[type[Loop]]:
    """The choices that the plugin adds to `loop=`."""
    return ()


@hookspec
def evalkit_sources() -> Iterable[type[Source]]:
    """The choices that the plugin adds to `source=`."""
    return ()


@hookspec
def evalkit_tasks() -> Iterable[type[Task]]:
    """The choices that the plugin adds to `task=`."""
    return ()


@hookspec
def evalkit_sections() -> Iterable[type[Section]]:
    """The sections that the plugin adds to the reports of a run."""
    return ()


@hookspec
def evalkit_before_task(job: Any) -> Callable[[Any], Awaitable[object]] | None:
    """Sees every `Job` before its task starts. What it returns is awaited with the `Outcome`."""
    return None


@hookspec
def evalkit_config_dir() -> Path | None:
    """A folder of Hydra groups. A part with no file there gets one made from its options."""
    return None
