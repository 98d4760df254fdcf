"""The dinner world: a group chat and a listing go in, and one booking comes out."""

from evalkit import World, hookimpl
from evalkit_worlds.dinner.world import Dinner


@hookimpl
def evalkit_worlds() -> list[type[World]]:
    return [Dinner]
