"""Works out the edit that puts a winner where the agent's own files have the old texts."""

import ast
import difflib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import yaml

from evalkit._util.errors import BadInput
from evalkit.reports.console import shortest
from evalkit.store.install_path import Place, check_outside_packages
from evalkit.store.records import Instructions
from evalkit.tasks.install import python_spots, sharing, yaml_spots
from evalkit.tasks.install.spots import SHORTEST_PART, Spot, get_owner, pad_like

_YAML = (".yaml", ".yml", ".json")
_UNREADABLE = (SyntaxError, ValueError, RecursionError, yaml.YAMLError)
_MOST_BYTES = 2**20
_BOM = "\ufeff"


@dataclass(frozen=True)
class CodeEdit:
    files: dict[Path, tuple[bytes, bytes]] = field(default_factory=dict)
    """Each as it is, and as it would be."""
    placed: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)
    """The texts for which there is no safe edit."""

    @property
    def is_whole(self) -> bool:
        """Only then is it made, since the gate never examined a part of the winner."""
        return bool(self.files) and not self.unplaced

    @property
    def diff(self) -> str:
        lines: list[str] = []
        for path, sides in self.files.items():
            old, new = (_decode(each).removesuffix("\n").split("\n") for each in sides)
            name = str(shortest(path))
            lines += difflib.unified_diff(old, new, name, name, lineterm="")
        return "\n".join(lines)


def plan(
    winner: Instructions,
    own: Instructions,
    files: Iterable[Path],
    place: Place,
    folder: Path | None = None,
) -> CodeEdit:
    """Writes nothing. `own`, `files` and `folder` are the agent's texts, sources and folder."""
    installed = {name: place.locate(name).resolve() for name in winner}
    paths = {each.resolve() for each in files}
    before = dict(_read(sorted(paths - {*installed.values()})))
    sources = {path: _decode(content) for path, content in before.items()}
    placed: list[str] = []
    unplaced: list[str] = []
    for name, text in winner.items():
        if own.get(name, "").strip() == text.strip() or installed[name] in paths:
            continue
        if get_owner(name) in map(get_owner, placed):
            placed.append(name)
        elif name in own and (found := _place(name, text.strip(), own, sources, folder)):
            sources[found[0]] = found[1]
            placed.append(name)
        else:
            unplaced.append(name)
    after = {path: _encode_like(before[path], source) for path, source in sources.items()}
    changed = {path: (old, after[path]) for path, old in before.items() if old != after[path]}
    return CodeEdit(changed, placed, unplaced)


def undo(path: Path, before: bytes, after: bytes) -> bytes | None:
    """The file as it is now, less that edit. `None` if the edited lines have changed again."""
    now = path.read_bytes() if path.is_file() else None
    if now is None or now in (before, after):
        return now and before
    try:
        old, new, lines = (_decode(each).split("\n") for each in (before, after, now))
    except UnicodeDecodeError:
        return None
    intact = difflib.SequenceMatcher(None, new, lines, autojunk=False).get_matching_blocks()
    for hunk in reversed([*difflib.SequenceMatcher(None, new, old).get_grouped_opcodes(0)]):
        start, end = hunk[0][1], hunk[-1][2]
        shifts = [b - a for a, b, size in intact if size and a <= start and end <= a + size]
        if not shifts:
            return None
        lines[start + shifts[0] : end + shifts[0]] = old[hunk[0][3] : hunk[-1][4]]
    source = "\n".join(lines)
    return _encode_like(now, source) if _parses(path, source) else None


def _place(
    name: str, new: str, own: Instructions, sources: Mapping[Path, str], folder: Path | None
) -> tuple[Path, str] | None:
    """Where the text is written, or the one part of it that holds the whole change."""
    owner, old = get_owner(name), own[name].strip()
    others = [text for each, text in own.items() if get_owner(each) != owner]
    ranked: dict[tuple[bool, int], list[tuple[Path, str]]] = {}
    shared = False
    for path, source in sources.items():
        for spot in _find_spots(path, source, old):
            if spot.owner not in (None, owner) or (part := _find_part(spot, old, new)) is None:
                continue
            if not spot.owner and (
                any(spot.text in each for each in others)
                or (spot.constant and sharing.is_shared(spot.constant, path, sources, folder))
            ):
                shared |= spot.text == old != ""
            elif (edited := spot.rewrite(part)) and _parses(path, edited):
                ranked.setdefault((bool(spot.owner), len(spot.text)), []).append((path, edited))
    found = ranked[max(ranked)] if ranked else []
    if not found and (shared or not old):
        fields = ((p, each) for p, s in sources.items() for each in _set(p, s, name, new, shared))
        found = [each for each in fields if _parses(*each)]
    return found[0] if len(found) == 1 else None


def _find_part(spot: Spot, old: str, new: str) -> str | None:
    """What the spot must hold for the whole to become `new`."""
    if spot.text == old:
        return new if old or spot.owner else None
    if len(spot.text) < (1 if spot.owner else SHORTEST_PART) or old.count(spot.text) != 1:
        return None
    head, _, tail = old.partition(spot.text)
    fits = new.startswith(head) and new[len(head) :].endswith(tail)
    return new[len(head) : len(new) - len(tail)] if fits else None


def _find_spots(path: Path, source: str, old: str) -> Iterator[Spot]:
    with suppress(*_UNREADABLE):
        if path.suffix == ".py":
            yield from python_spots.find(source, old)
            return
        yield Spot(source.strip(), None, partial(pad_like, source))
        if path.suffix in _YAML:
            yield from yaml_spots.find(source)


def _set(path: Path, source: str, name: str, text: str, shared: bool) -> Iterator[str]:
    with suppress(*_UNREADABLE):
        if path.suffix == ".py":
            yield from python_spots.set_field(source, get_owner(name), text, shared=shared)
        elif path.suffix in _YAML:
            yield from yaml_spots.set_field(source, get_owner(name), text)


def _parses(path: Path, source: str) -> bool:
    try:
        if path.suffix == ".py":
            ast.parse(source)
        elif path.suffix in _YAML:
            yaml.compose(source, yaml.SafeLoader)
    except _UNREADABLE:
        return False
    return True


def _read(paths: Iterable[Path]) -> Iterator[tuple[Path, bytes]]:
    """Those that are the user's to edit, and that can be written back byte for byte."""
    for path in paths:
        with suppress(BadInput, OSError, UnicodeDecodeError):
            check_outside_packages(path)
            content = path.read_bytes() if path.stat().st_size <= _MOST_BYTES else b""
            if content and _encode_like(content, _decode(content)) == content:
                yield path, content


def _decode(content: bytes) -> str:
    return content.decode().removeprefix(_BOM).replace("\r\n", "\n")


def _encode_like(model: bytes, source: str) -> bytes:
    source = source.replace("\n", "\r\n") if b"\r\n" in model else source
    return (_BOM * model.startswith(_BOM.encode()) + source).encode()
