"""The bank world: a support agent with tools, judged more by its actions than by its words."""

from evalkit.core.hooks import hookimpl
from evalkit.core.world import World
from evalkit_worlds.bank.world import Bank


@hookimpl
def evalkit_worlds() -> list[type[World]]:
    return [Bank]
