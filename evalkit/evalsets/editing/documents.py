"""Makes JSON or YAML text hold other data, by rewriting only the values that differ.

A library that keeps YAML's comments would still indent and quote the whole file anew.
"""

import json
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Any

import yaml

from evalkit._util.errors import BadInput
from evalkit._util.files import parse_json, parse_yaml, unfenced
from evalkit._util.yaml_loader import Ambiguous, as_data
from evalkit.evalsets.editing.text_file import Rewrite, TextFile, Unwritable, find_line_end

ABSENT: Any = object()

_NEXT = re.compile(r"[^\s:,]")
_REST_OF_LINE = re.compile(r"[^\r\n]*")


def edit_document(path: Path, change: Callable[[Any], Any]) -> Rewrite:
    """`change` gets the data, `None` if there is none, and must not alter it in place."""
    file = TextFile.read(path)
    old = parse_document(file.text, path)
    return file.rewrite(patch(file.text, path, old, change(old)))


def parse_document(text: str, path: Path) -> Any:
    if unfenced(text) != text:
        raise Unwritable(f"{path.name} is wrapped in Markdown's ``` marks.")
    if _is_yaml(path):
        return parse_yaml(text, path)
    return parse_json(text, str(path)) if text.strip() else None


def patch(text: str, path: Path, old: Any, new: Any) -> str:
    """`text` holds `old`, and what is returned holds `new`."""
    patched = (_Yaml if _is_yaml(path) else _Json)(text).patch(old, new)
    with suppress(BadInput):
        if _is_same(as_data(parse_document(patched, path)), as_data(new)):
            return patched
    raise Unwritable(
        f"{path.name} cannot be changed there without changing more, as where YAML's aliases "
        "share a value."
    )


def align(old: Sequence[Any], new: Sequence[Any]) -> Iterator[tuple[int | None, Any]]:
    """Each old item's place with what it becomes, or `ABSENT`. A new item has no place."""
    most = min(len(old), len(new))
    head = next((n for n in range(most) if not _is_same(old[n], new[n])), most)
    tail = next((n for n in range(most - head) if not _is_same(old[~n], new[~n])), most - head)
    for place, item in zip_longest(
        range(len(old) - tail), new[: len(new) - tail], fillvalue=ABSENT
    ):
        yield (None if place is ABSENT else place), item
    yield from enumerate(new[len(new) - tail :], start=len(old) - tail)


def to_inline_yaml(value: object) -> str:
    """One line of YAML that reads back as this value, whatever its text holds."""
    if isinstance(value, Mapping):
        pairs = (f"{to_inline_yaml(key)}: {to_inline_yaml(each)}" for key, each in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(to_inline_yaml, value))}]"
    if isinstance(value, Ambiguous):
        return str(value)
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    text = yaml.safe_dump(
        [value], default_flow_style=True, default_style=style, allow_unicode=True, width=sys.maxsize
    )
    return text.strip()[1:-1]


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def _is_same(one: Any, other: Any) -> bool:
    """Python takes `true` for 1."""
    if one is other or one != other:
        return one is other
    if isinstance(one, dict):
        return all(_is_same(value, other[key]) for key, value in one.items())
    if isinstance(one, list):
        return all(map(_is_same, one, other))
    return isinstance(one, bool) == isinstance(other, bool)


@dataclass
class _Span:
    """Where a value is written."""

    start: int
    end: int
    block: bool = False
    """Whether it is a YAML collection with a line for each member."""
    members: list["_Member"] = field(default_factory=list)


@dataclass(frozen=True)
class _Member:
    key: str | None
    start: int
    """That of its key or its dash."""
    value: _Span
    end: int
    """In a block, the comment at the end of its line belongs to it."""


class _Document(ABC):
    def __init__(self, text: str) -> None:
        self.text, self.newline = text, find_line_end(text)

    @abstractmethod
    def find_root(self) -> _Span | None: ...

    @abstractmethod
    def write_document(self, value: Any) -> str: ...

    @abstractmethod
    def write_value(self, value: Any, span: _Span, old: Any) -> str: ...

    @abstractmethod
    def write_member(self, key: Any, value: Any, parent: _Span, beside: _Member) -> str: ...

    def list_members(self, span: _Span) -> list[_Member]:
        return span.members

    def patch(self, old: Any, new: Any) -> str:
        if not (root := self.find_root()):
            head = self.text.rstrip()
            return head + self.newline * bool(head) + self.write_document(new) + self.newline
        return self.text[: root.start] + self._rewrite(root, old, new) + self.text[root.end :]

    def read_line_to(self, offset: int) -> str:
        return self.text[max(self.text.rfind(end, 0, offset) for end in "\r\n") + 1 : offset]

    def _rewrite(self, span: _Span, old: Any, new: Any) -> str:
        text = self.text
        if _is_same(old, new):
            return text[span.start : span.end]
        alike = isinstance(old, dict | list) and isinstance(new, type(old))
        if not (members := self.list_members(span) if alike and new else []):
            return self.write_value(new, span, old)
        opening, first = text[span.start : members[0].start], members[0]
        gaps = [text[a.end : b.start] for a, b in pairwise(members)]
        if span.block:
            usual = self.newline + " " * len(self.read_line_to(first.start))
        else:
            usual = gaps[0] if gaps and "#" not in gaps[0] else f",{opening[1:] or ' '}"
        body = ""
        for place, key, value in _plan(members, old, new):
            gap = gaps[place - 1] if place else usual
            if value is ABSENT:
                body += gap.rstrip() if span.block else ""  # the comments above it stay
                continue
            body += gap if body or span.block else ""
            if place is None:
                body += self.write_member(key, value, span, first)
                continue
            member = members[place]
            body += text[member.start : member.value.start]
            body += self._rewrite(member.value, old[key] if key != "<<" else value, value)
            body += text[member.value.end : member.end]
        return opening + body.lstrip() + text[members[-1].end : span.end]


def _plan(members: list[_Member], old: Any, new: Any) -> Iterator[tuple[int | None, Any, Any]]:
    """For each member to be: its place among the old ones, its key and its value."""
    if isinstance(old, list):
        yield from ((place, place, item) for place, item in align(old, new))
        return
    keys = {str(key): key for key in old}
    for place, member in enumerate(members):
        key = keys.get(str(member.key), "<<")  # which merges another mapping in, and stays
        yield place, key, None if key == "<<" else new.get(key, ABSENT)
    written = {member.key for member in members}
    for key, value in new.items():
        if str(key) not in written and not _is_same(old.get(key, ABSENT), value):
            yield None, key, value


class _Json(_Document):
    _decoder = json.JSONDecoder()

    def find_root(self) -> _Span | None:
        start = len(self.text) - len(self.text.lstrip())
        return _Span(start, len(self.text.rstrip())) if self.text.strip() else None

    def list_members(self, span: _Span) -> list[_Member]:
        members, end = [], span.start + 1
        while (start := self._find_next(end)) < span.end - 1:
            key, at = None, start
            if self.text[span.start] == "{":
                key, end = self._decoder.raw_decode(self.text, start)
                at = self._find_next(end)
            _, end = self._decoder.raw_decode(self.text, at)
            members.append(_Member(key, start, _Span(at, end), end))
        return members

    def write_document(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, indent=2)

    def write_value(self, value: Any, span: _Span, old: Any) -> str:
        return self._dump(value, span.start, spread=old == [] and "\n" in self.text.strip())

    def write_member(self, key: Any, value: Any, parent: _Span, beside: _Member) -> str:
        name = "" if beside.key is None else f"{json.dumps(key, ensure_ascii=False)}: "
        spread = "\n" in self.text[parent.start : beside.start]
        if beside.key is None:  # items may have a line each
            spread = spread and "\n" in self.text[beside.start : beside.end]
        return name + self._dump(value, beside.start, spread=spread)

    def _dump(self, value: Any, offset: int, *, spread: bool) -> str:
        step = re.search(r"\n([ \t]+)", self.text)
        indent = (step[1] if step else "  ") if spread else None
        line = self.read_line_to(offset)
        margin = self.newline + line[: len(line) - len(line.lstrip())]
        return json.dumps(value, ensure_ascii=False, indent=indent).replace("\n", margin)

    def _find_next(self, offset: int) -> int:
        return found.start() if (found := _NEXT.search(self.text, offset)) else len(self.text)


class _Yaml(_Document):
    def find_root(self) -> _Span | None:
        events = yaml.parse(self.text, yaml.SafeLoader)
        first = next((each for each in events if isinstance(each, yaml.NodeEvent)), None)
        root = first and self._read_span(first, events)
        return root if root and root.end > root.start else None

    def _read_span(self, event: Any, events: Iterator[Any]) -> _Span:
        start, end = event.start_mark.index, event.end_mark.index
        if not isinstance(event, yaml.CollectionStartEvent):
            return _Span(start, start + len(self.text[start:end].rstrip()))
        span = _Span(start, end, block=not event.flow_style)
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            value = self._read_span(inner, events)
            key, at = None, value.start
            if isinstance(event, yaml.MappingStartEvent):
                key, value = getattr(inner, "value", ""), self._read_span(next(events), events)
            elif span.block:
                at = self.text.rindex("-", 0, at)
            rest = _REST_OF_LINE.match(self.text, value.end) if span.block else None
            span.members.append(_Member(key, at, value, rest.end() if rest else value.end))
        closing: Any = inner.end_mark
        span.end = span.members[-1].end if span.block else closing.index
        return span

    def write_document(self, value: Any) -> str:
        return self.newline.join(_write_block(value))

    def write_value(self, value: Any, span: _Span, old: Any) -> str:
        line = self.read_line_to(span.start)
        if span.block and isinstance(value, list) and old in value:
            # A mapping becomes an item of a list, with its comments.
            at = value.index(old)
            own = re.sub(r"(\r\n|\r|\n)(?![\r\n])", r"\1  ", self.text[span.start : span.end])
            lines = [*_write_block(value[:at]), f"- {own}", *_write_block(value[at + 1 :])]
            return (self.newline + line).join(lines)
        if span.start < span.end:
            return to_inline_yaml(value)
        if (key := re.fullmatch(r"( *)[^\s{\[-][^{\[]*:", line)) and _is_records(value):
            return "".join(f"{self.newline}{key[1]}  {each}" for each in _write_block(value))
        return f" {to_inline_yaml(value)}"

    def write_member(self, key: Any, value: Any, parent: _Span, beside: _Member) -> str:
        alone = [value] if beside.key is None else {key: value}
        if not parent.block:
            return to_inline_yaml(alone)[1:-1]
        margin = self.newline + " " * len(self.read_line_to(beside.start))
        return margin.join(_write_block(alone))


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) and v for v in value)


def _write_block(value: Any) -> Iterator[str]:
    """Lines for a collection, with one for each key of the records in it."""
    if isinstance(value, list):
        for item in value:
            lines = _write_block(item) if _is_records([item]) else [to_inline_yaml(item)]
            yield from (f"{'  ' if n else '- '}{line}" for n, line in enumerate(lines))
        return
    for key, item in value.items():
        if _is_records(item):
            yield f"{to_inline_yaml(key)}:"
            yield from (f"  {line}" for line in _write_block(item))
        else:
            yield to_inline_yaml({key: item})[1:-1]
