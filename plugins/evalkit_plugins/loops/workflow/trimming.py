"""Holds a rewrite to a length, and notices when it has lost the output format."""

import re
from itertools import pairwise

# Fenced blocks and braces come first, so that the ends of sentences inside them are passed over.
_BOUNDARY = re.compile(
    r"""
    ```.*?``` | \{(?:[^{}]|\{[^{}]*\})*\}
    | (?P<end>
        (?<=[^\d\s][.!?])(?<!e\.g\.)(?<!i\.e\.)\s+     # but not "1. " in a list
        | (?<=[\u3002\uff01\uff1f])\s*
        | \n\s*\n | \n(?=[ \t]*(?:[-*\#]|\d+[.)])\s)   # a paragraph's, or a list item's
    )
    """,
    re.DOTALL | re.VERBOSE,
)
_FORMAT = re.compile(
    r"[{}]|```|\b(json|xml|yaml|csv|markdown|format)\b"
    r"|\b(reply|respond|output)\s+(only|with|in|as)\b",
    re.IGNORECASE,
)
_KEY = re.compile(r'"([\w -]+)"\s*:')

LEAST_DEFAULT = 4000
SHARED_RUN = 24
"""Characters in a row by which a sentence is known as the user's, even after an edit."""


def choose_limit(start: str, max_chars: int | None) -> int:
    """By default there is room for all of the starting text, and as much again."""
    return max_chars or max(LEAST_DEFAULT, 2 * len(start))


def trim(text: str, limit: int, start: str = "") -> tuple[str, list[str]]:
    """The text without as many of its last sentences as must go, and those sentences.

    What comes from the user's `start`, speaks of the output format or holds a placeholder stays,
    and a text is never cut to nothing, so the result may still be too long.
    """
    pieces = _split(text)
    cut: list[str] = []
    for index in reversed(range(len(pieces))):
        if len("".join(pieces).strip()) <= limit:
            break
        piece = pieces[index]
        if piece.strip() and not _FORMAT.search(piece) and not _comes_from(start, piece):
            cut.insert(0, piece.strip())
            ends_line = "\n" in piece[len(piece.rstrip()) :]
            mid_line = index > 0 and not pieces[index - 1].endswith("\n")
            pieces[index] = "\n" if ends_line and mid_line else ""
    left = "".join(pieces).strip()
    return (left, cut) if left else (text, [])


def lost_format(before: str, after: str) -> list[str]:
    """What one instruction said of the output's shape that the next no longer mentions."""
    terms = [*re.findall(r"\b(?:JSON|XML|YAML|CSV)\b", before), *_KEY.findall(before)]
    return [
        term
        for term in dict.fromkeys(terms)
        if not re.search(rf"\b{re.escape(term)}\b", after, re.IGNORECASE)
    ]


def _split(text: str) -> list[str]:
    ends = [found.end() for found in _BOUNDARY.finditer(text) if found["end"] is not None]
    return [text[begin:end] for begin, end in pairwise([0, *ends, len(text)])]


def _comes_from(start: str, sentence: str) -> bool:
    """It errs towards yes, which at worst has a long rewrite refused."""
    whole, said = _flatten(start), _flatten(sentence)
    runs = (said[n : n + SHARED_RUN] for n in range(max(1, len(said) - SHARED_RUN + 1)))
    own = filter(None, map(_flatten, _split(start)))
    return any(run in whole for run in runs) or any(each in said for each in own)


def _flatten(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
