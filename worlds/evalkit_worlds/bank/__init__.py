"""The bank world: a support agent with tools, judged more by its actions than by its words."""

from evalkit.hooks import hookimpl
from evalkit.world import World
from evalkit_worlds.bank.world import Bank


@hookimpl
def evalkit_worlds() -> list[type[World]]:
    return [Bank]
