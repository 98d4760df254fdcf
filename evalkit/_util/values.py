"""Any Python value as JSON data that a run folder can store and read back, and its parts."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

MOST_LEVELS = 100
"""pydantic reads JSON to 200 levels, and a stored line has some of its own."""

MOST_BITS = 14_000
"""Python and pydantic refuse a number of over 4,300 digits."""

TOO_DEEP = "[nested too deeply]"
TOO_LARGE = "[number too large]"
CIRCULAR = "[circular reference]"


def to_plain(value: object) -> Any:
    """Never raises. A part that cannot be kept is replaced by a marker, and the rest is whole."""
    return _convert(value, MOST_LEVELS, {})


def walk(data: object) -> Iterator[Any]:
    """The value and all that is nested in it, without the keys."""
    yield data
    if isinstance(data, Mapping | list | tuple):
        for each in data.values() if isinstance(data, Mapping) else data:
            yield from walk(each)


def list_leaves(data: object) -> Iterator[Any]:
    return (each for each in walk(data) if not isinstance(each, Mapping | list | tuple))


def spell(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)


def list_words(text: str) -> list[str]:
    """Without case. An underscore parts two words."""
    return re.findall(r"[^\W_]+", text.casefold())


def _convert(value: object, levels: int, opened: dict[int, object]) -> Any:
    """`opened` holds what had to be taken apart. Each is so only once, however often it recurs."""
    if id(value) in opened:
        return CIRCULAR
    with suppress(Exception):  # a cycle, great depth, or the user's own serialiser or `__repr__`
        data = to_jsonable_python(value, fallback=repr, bytes_mode="base64", inf_nan_mode="strings")
        return _trim(data, levels)
    if isinstance(value, str):
        return _trim(value, levels)
    if not levels:
        return TOO_DEEP
    with suppress(Exception):
        members = _list_members(value)
        opened[id(value)] = value
        if isinstance(members, Mapping):
            return {
                str(_convert(key, 1, {})): _convert(each, levels - 1, opened)
                for key, each in members.items()
            }
        return [_convert(each, levels - 1, opened) for each in members]
    return f"[unreadable {type(value).__name__}]"


def _list_members(value: object) -> Collection[Any]:
    if isinstance(value, BaseModel):
        return dict(value)
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Collection):
        return value
    raise TypeError("it has no members")


def _trim(data: Any, levels: int) -> Any:
    if isinstance(data, str):  # UTF-8 cannot hold half of a surrogate pair
        return data if data.isascii() else data.encode(errors="replace").decode()
    if isinstance(data, dict | list) and not levels:
        return TOO_DEEP
    if isinstance(data, dict):
        return {_trim(key, 0): _trim(each, levels - 1) for key, each in data.items()}
    if isinstance(data, list):
        return [_trim(each, levels - 1) for each in data]
    return TOO_LARGE if isinstance(data, int) and data.bit_length() > MOST_BITS else data
