"""What changed between two snapshots of a backend, as a JSON Patch (RFC 6902).

A snapshot may be megabytes of which a few fields change. `jsonpatch` needs a deep copy and walks
all of it in Python. Here each record is kept as JSON text, and only those that differ are read.
"""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from pydantic_core import to_json

from evalkit._util.values import to_plain

Change = dict[str, Any]
"""An `op` (add, remove or replace) at a `path`, with the new `value` and the `old` one.

An addition has no `old`, and a removal no `value`.
"""

Frozen = bytes | dict[str, "Frozen"] | list["Frozen"]
"""JSON text, or an object or array of it."""

_LEVELS = 2
"""Tables, and the records in them."""


def freeze(value: object, levels: int = _LEVELS) -> Frozen:
    """A copy that shares nothing with `value`. Raises for what JSON cannot hold."""
    if levels and isinstance(value, dict) and all(type(key) is str for key in value):
        return {key: freeze(each, levels - 1) for key, each in value.items()}
    if levels and isinstance(value, list):
        return [freeze(each, levels - 1) for each in value]
    return to_json(value, bytes_mode="base64", inf_nan_mode="strings")


def compare_snapshots(old: object, new: object) -> list[Change]:
    return list_changes(freeze(old), freeze(new))


def list_changes(old: Frozen, new: Frozen) -> list[Change]:
    """In the order in which they apply, with an object's keys sorted."""
    return list(_compare(old, new, ""))


def _compare(old: Frozen, new: Frozen, path: str) -> Iterator[Change]:
    if old == new:
        return
    old, new = _open(old), _open(new)
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(key for key in old | new if old.get(key) != new.get(key)):
            place = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
            if key not in old:
                yield _change("add", place, value=new[key])
            elif key not in new:
                yield _change("remove", place, old=old[key])
            else:
                yield from _compare(old[key], new[key], place)
    elif isinstance(old, list) and isinstance(new, list):
        yield from _compare_arrays(old, new, path)
    else:
        before, after = thaw(old), thaw(new)
        if before != after or isinstance(before, bool) != isinstance(after, bool):  # 1.0 is 1
            yield _change("replace", path, value=new, old=old)


def _compare_arrays(old: list[Frozen], new: list[Frozen], path: str) -> Iterator[Change]:
    blocks = [("replace", 0, len(old), 0, len(new))]
    if len(old) != len(new):  # so that a row which is gone does not change all those after it
        matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)))
        blocks = [each for each in matcher.get_opcodes() if each[0] != "equal"]
    for _, old_start, old_end, start, end in blocks:
        gone, come = old[old_start:old_end], new[start:end]
        for n, (before, after) in enumerate(zip(gone, come, strict=False)):
            yield from _compare(before, after, f"{path}/{start + n}")
        for n in reversed(range(len(come), len(gone))):
            yield _change("remove", f"{path}/{start + n}", old=gone[n])
        for n in range(len(gone), len(come)):
            yield _change("add", f"{path}/{start + n}", value=come[n])


def _change(op: str, path: str, **values: Frozen) -> Change:
    change: Change = to_plain({"op": op, "path": path} | {k: thaw(v) for k, v in values.items()})
    return change


def _open(frozen: Frozen) -> Frozen:
    return freeze(json.loads(frozen), 1) if isinstance(frozen, bytes) else frozen


def thaw(frozen: Frozen) -> Any:
    if isinstance(frozen, dict):
        return {key: thaw(each) for key, each in frozen.items()}
    return json.loads(frozen) if isinstance(frozen, bytes) else list(map(thaw, frozen))
