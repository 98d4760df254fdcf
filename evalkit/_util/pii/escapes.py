"""How JSON text and URLs spell characters, so that a value is found whole and replaced whole."""

import re
from functools import lru_cache
from urllib.parse import unquote

_ESCAPE = re.compile(r"\\+u([\da-fA-F]{4})|(?:%[\da-fA-F]{2})+|\\+[nrt]")

_SEPARATORS = set(' \n\r,;:=&?/<>"')

START = r"(?:(?<![a-z\d\\])|(?<=\\[nrt])|(?<=%[\da-f]{2})|(?<=\\u[\da-f]{4})|(?<=\\)(?![nrtu]))"
"""A pattern for the start of a word, which is never inside an escape such as `\\n`."""


def decode(text: str) -> str:
    return _ESCAPE.sub(_read, text)


def flatten(text: str) -> str:
    """The same length, with letters for each escaped letter, and line ends for what parts words."""

    def fill(escape: re.Match[str]) -> str:
        char = _read(escape)
        if escape[0].startswith("%"):
            return "\n" * len(escape[0]) if set(char) <= _SEPARATORS else escape[0]
        return ("x" if char.isalpha() else "\n") * len(escape[0])

    return _ESCAPE.sub(fill, text)


@lru_cache(maxsize=4096)
def spell(char: str) -> str:
    """A pattern for the ways to write a character, to be matched in either case."""
    if char.isascii() and char.isalnum():
        return char
    cases = sorted({each for each in (char, char.lower(), char.upper()) if len(each) == 1})
    in_url = ("%" + each.encode(errors="replace").hex("%") for each in cases)
    in_json = (rf"\\+u{ord(each):04x}" for each in cases)
    return f"(?:{'|'.join([re.escape(char), *in_url, *in_json])})"


def _read(escape: re.Match[str]) -> str:
    if escape[0].startswith("%"):
        return unquote(escape[0])
    return chr(int(escape[1], 16)) if escape[1] else "\n"
