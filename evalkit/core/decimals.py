"""Turns a snapshot's `Decimal`s, which pydantic writes as text, back into numbers.

Looking through a whole snapshot for them is slow, so an attempt does so only where it changed.
"""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from evalkit.core.changes import Change


def restore_numbers(plain: Any, live: object) -> Any:
    """`plain` is JSON data, and `live` holds the original types in the same places."""
    if isinstance(plain, str):
        return _to_number(plain) if isinstance(live, Decimal) else plain
    if isinstance(plain, dict):
        return {key: restore_numbers(each, _get(live, key)) for key, each in plain.items()}
    if isinstance(plain, list):
        return [restore_numbers(each, _get(live, str(n))) for n, each in enumerate(plain)]
    return plain


def restore_in_changes(changes: list[Change], snapshot: object) -> Iterator[Change]:
    """`snapshot` is the one that they led to. From 90.0 to 90.00 is no change."""
    for change in changes:
        live = snapshot
        for key in change["path"].split("/")[1:]:
            live = _get(live, key.replace("~1", "/").replace("~0", "~"))
        values = {key: restore_numbers(change[key], live) for key in change.keys() - {"op", "path"}}
        if not (isinstance(live, Decimal) and values.get("old") == values.get("value")):
            yield change | values


def _get(live: Any, key: str) -> object:
    if isinstance(live, Mapping):
        return live[key] if key in live else next((live[k] for k in live if str(k) == key), None)
    if isinstance(live, list | tuple):
        return live[int(key)] if key.isdecimal() and int(key) < len(live) else None
    return getattr(live, key, None)  # a dataclass or a model


def _to_number(text: str) -> object:
    """The text stays where a float would lose digits."""
    try:
        exact = Decimal(text)
        if exact == int(exact):
            return int(exact)
    except (ArithmeticError, ValueError):
        return text
    return float(exact) if Decimal(repr(float(exact))) == exact else f"{exact:f}".rstrip("0")
