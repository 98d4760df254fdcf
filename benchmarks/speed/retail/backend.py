"""A copy of the shop's database, with a method for each tool. All three entrants use it."""

from collections.abc import Callable
from typing import Any

from retail.tau import TOOLS, read_database


class Shop:
    def __init__(self) -> None:
        self._data = read_database()

    def snapshot(self) -> dict[str, Any]:
        return self._data


def _as_method(tool: Any) -> Callable[..., str]:
    return lambda self, **args: tool.invoke(data=self._data, **args)


for _name, _tool in TOOLS.items():
    setattr(Shop, _name, _as_method(_tool))
