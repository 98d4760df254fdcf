"""Finds and parses the project file, and knows on which line each of its keys stands."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from evalkit._util.errors import BadInput
from evalkit._util.files import parse_yaml, read_text, unfenced
from evalkit._util.options import absolute
from evalkit._util.yaml_loader import Loader
from evalkit.config.overrides import parse
from evalkit.parts.registry import installed

NAME = "evalkit.yaml"
MAX_BYTES = 2**18
MAX_VALUES = 10_000

Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

_MISNAMED = ("evalkit.yml", f"{NAME}.txt")


def is_file_choice(override: str) -> bool:
    return override.lstrip("+").startswith("config=")


def choose_path(overrides: Sequence[str]) -> Path | None:
    """That of `config=`, or else the working folder's, which need not exist."""
    if not (given := list(filter(is_file_choice, overrides))):
        return absolute(NAME)
    parsed = parse(given[-1])
    value = parsed.value()
    if parsed.is_sweep_override() or isinstance(value, list | dict) or value in (True, ""):
        raise BadInput(f"config= takes one file, such as {NAME}, or null for none.")
    if value is None or value is False:
        return None
    return absolute(str(value).replace("\\${", "${"))


def find_path(overrides: Sequence[str]) -> Path | None:
    """The file that this command reads, if it reads one."""
    tasks = (each.removeprefix("task=") for each in overrides if each.startswith("task="))
    if any(installed().find_task(name).writes_project_file for name in tasks):
        return None
    path = choose_path(overrides)
    if path is None or any(map(is_file_choice, overrides)) or path.exists() or path.is_symlink():
        return path
    for name in _MISNAMED:
        if path.with_name(name).is_file():  # to pass it over could let its tools run
            raise BadInput(f"Rename {name} to {NAME}, or give config={name} or config=null.")
    return None


@dataclass(frozen=True)
class Written:
    line: int
    text: str | None
    """A scalar as it was typed, which tells a blank from `null`."""


@dataclass(frozen=True)
class ProjectFile:
    path: Path
    data: dict[Any, Any]
    written: dict[Place, Written]

    @classmethod
    def read(cls, path: Path) -> ProjectFile:
        if path.is_file() and path.stat().st_size > MAX_BYTES:
            raise BadInput(
                f"{path} is over the limit of {MAX_BYTES // 2**10} KB. "
                "Keep cases and stubs in files of their own."
            )
        text = unfenced(read_text(path, "the project file"))
        data = parse_yaml(text, path)
        if not isinstance(data, dict | None):
            raise BadInput(f"{path} must hold lines of the form `key: value`, as in `repeats: 3`.")
        written: dict[Place, Written] = {}
        for count, (place, each) in enumerate(_walk(yaml.compose(text, Loader), ())):
            if count == MAX_VALUES:
                raise BadInput(f"{path} is over the limit of {MAX_VALUES:,} values. Use fewer.")
            written[place] = each
        return cls(path, data or {}, written)

    def locate(self, place: Place) -> str:
        """The file and the line of a key, or of the nearest key above it."""
        while place and place not in self.written:
            place = place[:-1]
        return f"{self.path}, line {self.written[place].line}" if place else str(self.path)

    def error(self, place: Place, message: object) -> BadInput:
        return BadInput(f"{self.locate(place)}: {message}")


def _walk(node: yaml.Node | None, above: Place) -> Iterator[tuple[Place, Written]]:
    children: list[tuple[str | int, yaml.Node, yaml.Node]] = []
    if isinstance(node, yaml.MappingNode):
        yaml.constructor.SafeConstructor().flatten_mapping(node)  # `<<: *name`
        children = [(str(key.value), key, value) for key, value in node.value]
    elif isinstance(node, yaml.SequenceNode):
        children = [(number, each, each) for number, each in enumerate(node.value)]
    for step, start, value in children:
        text = value.value if isinstance(value, yaml.ScalarNode) else None
        yield (*above, step), Written(start.start_mark.line + 1, text)
        yield from _walk(value, (*above, step))
