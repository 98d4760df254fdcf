"""Reading a rubric as people write one: YAML, JSON, or a criterion on each line."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_snake

from evalkit import BadInput
from evalkit.plugin import is_comment, read_data, read_text

_WRAPPERS = ("criteria", "rubric", "rubrics")
_ID_KEYS = ("id", "rubric_id", "name")
_TEXT_KEYS = ("rubric_content", "text_property", "text", "criterion", "rubric", "description")

_BULLET = re.compile(r"(?:[-*+•–]|\d+[.)])\s+(?:\[[ xX]\]\s+)?")
_LABELLED = re.compile(r"([a-z][a-z0-9_-]*):\s+(.+)")
_RULER = re.compile(r"[-=*_ ]+")

_Entry = tuple[object, object]
"""A criterion's id, or `None` if it has none, and its text. Neither is checked yet."""


def read_rubric(path: Path) -> dict[str, str]:
    """The criteria by id. Those without one are numbered by their place."""
    if path.suffix.lower() in (".json", ".yaml", ".yml"):
        entries = _from_data(read_data(path, "the rubric"), path)
    else:
        entries = _from_lines(read_text(path, "the rubric"))
    return _collect(entries, path)


def parse_rubric(text: str) -> dict[str, str]:
    """Likewise for a coach's reply, which has a criterion on each line or is JSON."""
    source = Path("The new rubric")
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(text), list | dict):
            return _collect(_from_data(data, source), source)
    return _collect(_from_lines(text), source)


def _collect(entries: Iterable[_Entry], path: Path) -> dict[str, str]:
    criteria: dict[str, str] = {}
    for place, (name, text) in enumerate(entries, start=1):
        name = str(place if name is None else name).strip()
        if not isinstance(text, str) or not text.strip():
            raise BadInput(f"{path}: criterion {name!r} has no text. Write it as a sentence.")
        if name in criteria:
            raise BadInput(f"{path}: two criteria have the id {name!r}. Rename one.")
        criteria[name] = text.strip()
    if not criteria:
        raise BadInput(f"{path} holds no criteria. Write one on each line, as `id: sentence`.")
    return criteria


def _from_data(data: Any, path: Path) -> Iterable[_Entry]:
    if isinstance(data, str):
        return _from_lines(read_text(path, "the rubric"))
    if isinstance(data, list):
        return map(_from_item, data)
    if not isinstance(data, dict):
        return []
    for key in _WRAPPERS:
        if isinstance(data.get(key), list | dict):
            return _from_data(data[key], path)
    return [
        (name, _from_item(value)[1]) for name, value in data.items() if not is_comment(str(name))
    ]


def _from_item(item: object) -> _Entry:
    if not isinstance(item, dict):
        return None, item
    fields = {to_snake(str(key)): value for key, value in item.items()}
    if "weight" in fields:
        raise BadInput("A rubric's criteria all weigh the same. Remove `weight` from the file.")
    name = next((fields[key] for key in _ID_KEYS if key in fields), None)
    if text := next((fields[key] for key in _TEXT_KEYS if fields.get(key)), None):
        return name, _from_item(text)[1]
    match list(item.items()):
        case [(key, str(text))] if name is None:
            # YAML reads any line with a colon in it as a mapping.
            return _from_line(f"{key}: {text}")
    return name, None


def _from_lines(text: str) -> Iterable[_Entry]:
    lines: list[str] = []
    in_item = False
    for line in map(str.strip, text.splitlines()):
        if bullet := _BULLET.match(line):
            lines.append(line[bullet.end() :])
            in_item = True
        elif not line or line.startswith("#") or _RULER.fullmatch(line):
            in_item = False
        elif in_item:
            lines[-1] += f" {line}"
        elif not line.endswith(":"):  # which would be a heading
            lines.append(line)
    return map(_from_line, lines)


def _from_line(line: str) -> _Entry:
    labelled = _LABELLED.fullmatch(line)
    return (labelled[1], labelled[2]) if labelled else (None, line)
