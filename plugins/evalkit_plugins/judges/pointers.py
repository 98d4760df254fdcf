"""A snapshot with changes made to it. The result shares all that they leave alone."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from evalkit.plugin import suggest

Path = tuple[str, ...]

ABSENT: Any = object()
"""The value of a field that is not there, which is not null."""


class Misfit(Exception):
    """A change names a place that the snapshot does not have."""

    def __init__(self, pointer: str, hint: str = "") -> None:
        super().__init__(pointer)
        self.hint = hint


def to_path(pointer: str) -> Path:
    return tuple(key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:])


def to_pointer(path: Path) -> str:
    return "".join(f"/{key.replace('~', '~0').replace('/', '~1')}" for key in path)


def look_up(value: Any, *path: str) -> Any:
    for key in path:
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def apply_patch(snapshot: Any, patch: Iterable[Mapping[str, Any]]) -> Any:
    for change in patch:
        path, adds = to_path(change["path"]), change["op"] == "add"
        if look_up(snapshot, *(path[:-1] if adds else path)) is ABSENT:
            raise Misfit(change["path"])
        snapshot = _put(snapshot, path, 0, change.get("value", ABSENT), inserts=adds)
    return snapshot


def put(snapshot: Any, path: Path, value: Any, *, inserts: bool = False) -> Any:
    return _put(snapshot, path, 0, value, inserts=inserts)


def apply_stated(snapshot: Any, stated: Mapping[str, Any], actual: Any, reached: Any = None) -> Any:
    """A case's `changes`. A field that is stated as null may be null in `actual`, or gone.

    `reached` is another end state, which may show that a key is new and not misspelt.
    """
    for pointer in sorted(stated, key=lambda each: each.count("/")):
        path, value = to_path(pointer), stated[pointer]
        _check_spelling(snapshot, [actual, reached], path, removes=value is None)
        in_list = isinstance(look_up(snapshot, *path[:-1]), list)
        if value is None and not in_list and look_up(actual, *path) is ABSENT:
            value = ABSENT
        snapshot = _put(snapshot, path, 0, value, inserts=False)
    return snapshot


def _check_spelling(snapshot: Any, ends: list[Any], path: Path, *, removes: bool) -> None:
    """A key that no state has is a typo, or something new that the attempt failed to make."""
    for depth, key in enumerate(path):
        here = path[: depth + 1]
        if any(look_up(each, *here) is not ABSENT for each in (snapshot, *ends)):
            continue
        parent = look_up(snapshot, *path[:depth])
        known = list(parent) if isinstance(parent, dict) else []
        if whole := next((each for each in known if each.startswith(f"{key}/")), None):
            raise Misfit(
                to_pointer(path), f"Write the key {whole!r} as {to_pointer((whole,))[1:]}."
            )
        in_a_record = depth == 0 and len(path) > 2  # of a table that is not there
        if removes or in_a_record or _is_misspelt(key, known, is_top=depth == 0):
            raise Misfit(to_pointer(path), suggest(key, known))
        return


def _is_misspelt(key: str, known: list[str], *, is_top: bool) -> bool:
    if any(map(str.isdigit, key)):  # a new id is always close to an old one
        return key.lower() in map(str.lower, known)
    if is_top and get_close_matches(key, known, cutoff=0.8):
        return True
    return any(sorted(key.lower()) == sorted(each.lower()) for each in known)


def _put(node: Any, path: Path, depth: int, value: Any, *, inserts: bool) -> Any:
    if depth == len(path):
        return value
    key = path[depth]
    new = _put(look_up(node, key), path, depth + 1, value, inserts=inserts)
    if isinstance(node, list) and (key == "-" or (key.isdecimal() and int(key) <= len(node))):
        n = len(node) if key == "-" else int(key)
        after = n if inserts and depth == len(path) - 1 else n + 1
        return [*node[:n], *([] if new is ABSENT else [new]), *node[after:]]
    if not (isinstance(node, dict) or node is ABSENT or node is None):
        raise Misfit(to_pointer(path))
    fields = {**(node if isinstance(node, dict) else {}), key: new}
    if new is ABSENT:
        del fields[key]
    return fields
