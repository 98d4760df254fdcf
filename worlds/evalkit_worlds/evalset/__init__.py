"""The world of a user's own evalsets."""

from evalkit import World, hookimpl
from evalkit_worlds.evalset.world import Evalset


@hookimpl
def evalkit_worlds() -> list[type[World]]:
    return [Evalset]
