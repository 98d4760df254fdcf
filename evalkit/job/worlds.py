"""Builds the world that the config names, for a task that may read its splits."""

from functools import partial

from evalkit.config.settings import Settings
from evalkit.evalsets.pinning import recall_splits
from evalkit.parts.world import World


def build_world(settings: Settings) -> World:
    world = settings.world.part(settings.world.options)
    world.recall_splits = partial(recall_splits, settings.runs_dir)
    return world
