"""Loading and calling a user's function."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

from evalkit import BadInput
from evalkit.grading import load_object


def load_function(spec: str, key: str, parameters: tuple[str, ...]) -> Callable[..., Any]:
    """A user's function, refused unless it can be called with these positional arguments."""
    function: Callable[..., Any] = load_object(spec, key)
    try:
        inspect.signature(function).bind(*parameters)
    except (TypeError, ValueError):
        raise BadInput(f"{key}: {spec} must be a function of ({', '.join(parameters)}).") from None
    return function


async def call(function: Callable[..., Any], *args: object) -> Any:
    """Calls a sync or an async function without holding up the other attempts."""
    if inspect.iscoroutinefunction(function):
        return await function(*args)
    result = await asyncio.to_thread(function, *args)
    return await result if inspect.isawaitable(result) else result
