"""Finds a passage in a text word for word, however either of them is wrapped."""

import re

_WORD = "[A-Za-z0-9]"
"""Other scripts may set no space between words, so a passage may begin at any of their letters."""


def find_passage(passage: str, text: str) -> re.Match[str] | None:
    """Whole words only, so that "up to 50" is not found in "up to 500"."""
    words = passage.split()
    opening = f"(?<!{_WORD})" if re.match(_WORD, words[0][0]) else ""
    closing = f"(?!{_WORD})" if re.match(_WORD, words[-1][-1]) else ""
    return re.search(opening + r"\s+".join(map(re.escape, words)) + closing, text)
