"""Loading and calling a user's function."""

import asyncio
import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from evalkit import BadInput
from evalkit.grading import load_object

T = TypeVar("T")


def load_function(spec: str, key: str, parameters: tuple[str, ...]) -> Callable[..., Any]:
    """A user's function, refused unless it can be called with these positional arguments."""
    function: Callable[..., Any] = load_object(spec, key)
    try:
        inspect.signature(function).bind(*parameters)
    except (TypeError, ValueError):
        raise BadInput(f"{key}: {spec} must be a function of ({', '.join(parameters)}).") from None
    return function


def by_label(named: Iterable[tuple[str, T]], key: str, what: str) -> dict[str, T]:
    """Refuses names that cannot stand on verdicts."""
    found: dict[str, T] = {}
    for name, each in named:
        if name in found:
            raise BadInput(
                f"{key} has two {what} called {name!r}. "
                "Give each a name, as in {tone: 'a.py:check', sums: 'b.py:check'}."
            )
        if not re.fullmatch(r"[\w-]+", name):  # it becomes part of the names of MLflow's metrics
            raise BadInput(f"{key} cannot have the name {name!r}. Use letters, digits, _ and -.")
        found[name] = each
    return found


async def call(function: Callable[..., Any], *args: object) -> Any:
    """Calls a sync or an async function without holding up the other attempts."""
    if inspect.iscoroutinefunction(function):
        return await function(*args)
    result = await asyncio.to_thread(function, *args)
    return await result if inspect.isawaitable(result) else result
