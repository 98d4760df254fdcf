"""Reads the new text out of a coach's reply."""

import re

from evalkit.core.thinking import without_thinking

OPEN, CLOSE = "<new_instruction>", "</new_instruction>"

_FENCED = re.compile(r"(`{3,})[\w-]*[ \t]*\n((?:(?!\1).)*)\1", re.DOTALL)


def mark(text: str) -> str:
    return f"{OPEN}\n{text}\n{CLOSE}"


def read(reply: str) -> str:
    """What stands between the last pair of tags, without a fence around all of it. Or nothing."""
    if not is_whole(reply):
        return ""
    text = without_thinking(reply).rpartition(OPEN)[2].partition(CLOSE)[0].strip()
    if text.startswith("<think"):
        text = without_thinking(text)
    return fenced[2].strip() if (fenced := _FENCED.fullmatch(text)) else text


def is_whole(reply: str) -> bool:
    """Once the closing tag is there the text is whole, however the reply went on."""
    said = without_thinking(reply)
    return 0 <= said.rfind(OPEN) < said.rfind(CLOSE)
