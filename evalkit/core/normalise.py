"""What is left of a text without its letter case, spacing and punctuation."""

import re
import unicodedata
from functools import lru_cache

# Here punctuation is part of what is asked: 1.50 is not 150, -5 is not 5, and 5% is not 5.
_IN_A_NUMBER = re.compile(r"((?<=\d)[\W_]+(?=\d)|(?<!\w)[-.](?=\d)|%)")


@lru_cache(maxsize=4096)
def normalise(text: str) -> str:
    pieces = _IN_A_NUMBER.split(unicodedata.normalize("NFC", text).casefold())
    filler = dict.fromkeys(ord(each) for each in set(text) if _is_filler(each))
    pieces[::2] = [words.translate(filler) for words in pieces[::2]]
    pieces[1::2] = ["".join(marks.split()) or " " for marks in pieces[1::2]]
    return "".join(pieces)


def _is_filler(character: str) -> bool:
    """Spacing, punctuation and invisible marks, but no symbol such as $ or +."""
    return character.isspace() or unicodedata.category(character).startswith(("P", "Cf"))
