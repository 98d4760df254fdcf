"""The bank world: a support agent with tools, judged more by its actions than by its words."""

from evalkit import World, hookimpl
from evalkit_worlds.bank.world import Bank


@hookimpl
def evalkit_worlds() -> list[type[World]]:
    return [Bank]
