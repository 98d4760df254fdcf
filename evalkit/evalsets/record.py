"""A JSON object that knows its place in its file, and reads camelCase as snake_case."""

from __future__ import annotations

import difflib
import functools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from evalkit._util.errors import BadInput, suggest
from evalkit._util.files import is_comment
from evalkit._util.yaml_loader import as_data, as_flag
from evalkit.evalsets.vocabulary import names_calls, reads_as_expectation

T = TypeVar("T")

_KINDS: dict[type, str] = {
    dict: "an object",
    list: "a list",
    str: "text",
    bool: "true or false",
    int: "a number",
    float: "a number",
    type(None): "null",
}

# A turn's and a case's own keys, which the other would take for an extra.
_MISPLACED = ("final_response", "intermediate_data", "tool_uses")


@dataclass(frozen=True, eq=False)
class Shape:
    """The keys of one kind of object."""

    keys: tuple[str, ...]
    unused: tuple[str, ...] = ()
    """Keys that the format has and an exam does not need."""
    open: bool = False
    """Whether other keys may appear. One that looks meant as one of `keys` never may."""
    mistakes: Mapping[str, str] = field(default_factory=dict)
    """Names that people give to one of `keys`, and that no spelling check would catch."""
    calls_go: str = ""
    """Where expected calls belong, if an unknown key that is named like them is to be refused."""
    expectations_go: str = ""
    """Likewise for any other expectation."""


class Record:
    """An object checked against a shape. A null counts as an absent key, as it does in ADK."""

    def __init__(self, value: object, shape: Shape, file: str, place: str = "") -> None:
        self.file, self.place = file, place
        if not isinstance(value, dict):
            raise self.error(f"expected an object, found {kind_of(value)}.")
        try:
            names = _names(shape, tuple(key for key in value if value[key] is not None))
        except BadInput as problem:
            raise self.error(str(problem)) from None
        self.values: dict[str, Any] = {name: value[key] for name, key in names.items()}
        self._spelt = names
        self._written = value
        for key in _find_expectations(shape, tuple(value)) if shape.expectations_go else ():
            if value[key] not in (None, "", [], {}):
                raise self.error(
                    f"unknown key {key!r}, which reads like an expectation and would not be "
                    f"checked. {shape.expectations_go} If it is a note, rename it '_{key}'."
                )

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def get(self, key: str, kind: type[T]) -> T | None:
        value: Any = as_flag(self.values.get(key)) if kind is bool else self.values.get(key)
        if value is None or isinstance(value, kind):
            return value
        raise self.error(f"expected {_KINDS[kind]}, found {kind_of(value)}.", key)

    def need(self, key: str, kind: type[T]) -> T:
        value = self.get(key, kind)
        if value is None:
            raise self.error(f"expected the key {key!r}, holding {_KINDS[kind]}.")
        return value

    def name(self, key: str) -> str:
        """A name or an id, which people also write as a bare number."""
        value = self.values.get(key)
        name = str(value) if type(value) is int else self.need(key, str)
        if not name.strip():
            raise self.error("expected a name, found blank text.", key)
        return name

    def number(self, key: str) -> float:
        """A finite number, which ADK also reads in quotes."""
        value = self.values.get(key)
        try:
            number = math.nan if isinstance(value, bool) else float(value)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            found = f"{value!r:.40}" if isinstance(value, str | float) else kind_of(value)
            raise self.error(f"expected a number such as 0.8 for {key!r}, found {found}.")
        return number

    def data(self, key: str) -> dict[str, Any]:
        """An object of the user's own, such as arguments or state. Its keys keep their case."""
        data: dict[str, Any] = as_data(uncommented(self.get(key, dict) or {}))
        return data

    def unread(self) -> dict[str, Any]:
        """What an open shape let through, comments aside."""
        read = self._spelt.values()
        return {
            str(key): value
            for key, value in self._written.items()
            if key not in read and not is_comment(str(key))
        }

    def find_unread(self, key: str) -> Any:
        """The value of a key outside the shape's own, which is therefore never refused."""
        return next((item for name, item in self.unread().items() if snake(name) == key), None)

    def child(self, key: str, shape: Shape) -> Record:
        """The object under a key, or an empty one."""
        return Record(self.values.get(key, {}), shape, self.file, self._at(key))

    def children(self, key: str, shape: Shape) -> Iterator[Record]:
        return records(self.get(key, list) or [], shape, self.file, self._at(key))

    def take_children(self, key: str, shape: Shape) -> Iterator[Record]:
        """Like `children`, but lets go of each, so that a large file is not in memory twice."""
        items = self.get(key, list) or []
        for n, child in enumerate(self.children(key, shape)):
            items[n] = None
            yield child

    def error(self, problem: str, key: str | None = None) -> BadInput:
        place = self._at(key) if key else self.place
        return BadInput(
            f"{self.file}, at {place}: {problem}" if place else f"{self.file}: {problem}"
        )

    def _at(self, key: str) -> str:
        key = self._spelt.get(key, key)
        return f"{self.place}.{key}" if self.place else key


def records(items: list[Any], shape: Shape, file: str, place: str = "") -> Iterator[Record]:
    return (Record(item, shape, file, f"{place}[{n}]") for n, item in enumerate(items))


def kind_of(value: object) -> str:
    return _KINDS.get(type(value), type(value).__name__)


def snake(key: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", key).lower()


# A file repeats a few sets of keys thousands of times, so each set is checked once.
@functools.lru_cache(maxsize=1024)
def _names(shape: Shape, keys: tuple[object, ...]) -> dict[str, str]:
    """The file's spelling of each key that is read."""
    names: dict[str, str] = {}
    others = []
    for key in map(str, keys):
        name = snake(key)
        if name in names:
            raise BadInput(f"{names[name]!r} and {key!r} are the same key. Keep one.")
        if name in shape.keys:
            names[name] = key
        elif name not in shape.unused and not is_comment(key):
            others.append(key)
    absent = [name for name in shape.keys if name not in names]
    for key in others:
        near = difflib.get_close_matches(snake(key), absent, n=1, cutoff=0.8)
        meant = near[0] if near else shape.mistakes.get(snake(key))
        if meant in absent:
            raise BadInput(f"unknown key {key!r}. Did you mean {meant!r}?")
        if not shape.open:
            raise BadInput(f"unknown key {key!r}. {suggest(key, shape.keys)}")
        if shape.calls_go and names_calls(snake(key)):
            raise BadInput(
                f"unknown key {key!r}, which would not be checked. Expected calls and their "
                f"arguments go in {shape.calls_go}. If it is a note, rename it '_{key}'."
            )
    return names


@functools.lru_cache(maxsize=1024)
def _find_expectations(shape: Shape, keys: tuple[object, ...]) -> list[str]:
    """The keys that are not read, and seem to state what the agent should do."""
    names = {
        key: re.sub(r"\W+", "_", snake(key))
        for key in keys
        if isinstance(key, str) and not is_comment(key)
    }
    return [
        key
        for key, name in names.items()
        if snake(key) not in (*shape.keys, *shape.unused)
        and (name in _MISPLACED or reads_as_expectation(name))
    ]


def uncommented(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: uncommented(item) for key, item in value.items() if key != "_comment"}
    if isinstance(value, list):
        return [uncommented(item) for item in value]
    return value
