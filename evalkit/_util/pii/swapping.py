"""Replaces known values in JSON data, however they are spaced or escaped.

A value is an e-mail address, a number without its gaps, or words after one of the marks below.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast
from urllib.parse import quote

from evalkit._util.pii import escapes, labelled
from evalkit._util.pii.fields import map_fields

T = TypeVar("T")

WORDS = "~"
CODE = "#"
"""A card's code could be any other short number, so it is swapped only where it is labelled."""

_IN_NUMBER = r"(?:[\s().\u2010-\u2013/+-]|%2[089]){0,3}"
_BETWEEN_WORDS = r"(?:\\+[nrt/]|\\+u2019|%[02][\da-f]|[\s,.'\u2019#/_+-]){0,4}"
_BEFORE_CODE = rf"{labelled.CODE}(?:\W|is){{1,8}}"
_NOT_ALNUM = re.compile(r"[\W_]+")


def swap(data: T, table: dict[str, str]) -> T:
    return cast(T, _swap(data, table, lambda _: None)) if table else data


def list_swapped(data: object, table: dict[str, str]) -> set[str]:
    found: set[str] = set()
    if table:
        _swap(data, table, found.add)
    return found


def _swap(data: object, table: dict[str, str], note: Callable[[str], None]) -> Any:
    # Longest first, since one address may end in another, and a card in a phone number.
    olds = [(old, _squeeze(old)) for old in sorted(table, key=lambda old: (-len(old), old))]

    def change(value: Any, label: str) -> Any:
        if type(value) is int:
            return int(change(str(value), label))
        if not isinstance(value, str):
            return value
        if (code := CODE + value) in table and labelled.is_code(label):
            note(code)
            return table[code][1:]
        letters = _squeeze(value) + _squeeze(escapes.decode(value))  # spares most of the patterns
        for old in (old for old, squeezed in olds if squeezed in letters):
            if (new := _replace(value, old, table[old])) != value:
                note(old)
                value = new
        return value

    return map_fields(data, change)


def _squeeze(text: str) -> str:
    return _NOT_ALNUM.sub("", text.lower())


def _replace(text: str, old: str, new: str) -> str:
    def respell(hit: re.Match[str]) -> str:
        if "@" in new:
            return new if "@" in hit[0] else quote(new)
        if old.startswith(WORDS) and " " not in old and hit[0].islower():
            return hit[0]  # "brown" is no surname
        pieces, done = [], hit.start()
        for n, char in enumerate(new.lstrip(WORDS + CODE).replace(" ", ""), 1):
            is_lower = escapes.decode(hit[n]).islower()
            pieces += [text[done : hit.start(n)], char.lower() if is_lower else char.upper()]
            done = hit.end(n)
        return "".join(pieces)

    return _compile(old).sub(respell, text)


@lru_cache(maxsize=4096)
def _compile(value: str) -> re.Pattern[str]:
    """With a group for each character that is replaced on its own."""
    if "@" in value:
        pattern = escapes.START + "".join(map(escapes.spell, value)) + r"(?![a-z\d])"
    elif value.startswith((WORDS, CODE)):
        words = ("".join(f"({escapes.spell(c)})" for c in word) for word in value[1:].split())
        start = escapes.START if value.startswith(WORDS) else _BEFORE_CODE
        end = r"(?!\d)" if value[-1].isdigit() else r"(?![a-z])"
        pattern = start + _BETWEEN_WORDS.join(words) + end
    else:
        pattern = _IN_NUMBER.join(f"({each})" for each in value) + r"(?!\d)"
    return re.compile(pattern, re.IGNORECASE)
