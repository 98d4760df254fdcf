"""Personal data that only its label shows to be so: names, streets, birth dates, cards' codes.

Such a value is held as its words in lower case. Its pseudonym has words of the same lengths.
"""

import re
from collections.abc import Collection, Iterator
from itertools import count

from evalkit._util.pii.fields import as_words
from evalkit._util.pii.pseudonyms import draws

CODE = r"(?:cv[vc]2?|csc|security[ _-]?code|card[ _-]?code)"

_WHO = (
    "customer|patient|passenger|guest|employee|contact|recipient|person|(?:card ?|account )?holder"
)
_NAME = re.compile(
    rf"(?:.* )?(?:(?:first|last|given|family|middle|maiden|sur|fore) ?name|(?:{_WHO}) ?name"
    r"|name on card|card ?holder|account holder)"
    rf"|(?:(?:{_WHO}|user) )?full ?name"
)
_STREET = re.compile(
    r"(?:.* )?(?:street(?: address| name)?|address ?(?:line ?)?[12]?|address line)(?:es)?"
)
_BIRTH = re.compile(r"(?:.* )?(?:dob|birth ?(?:date|day)|date of birth|born(?: on)?)")
_CODE = re.compile(rf"(?:.* )?{CODE}")
_WORD = re.compile(r"\d+|[^\W\d_]+")
_TEXT = re.compile(r"[\w\s,.'\u2019#/-]{4,120}")
_YEAR = re.compile(r"(?:19|20)\d\d")
_LETTERS = "bcdfgjkmpqvwxz"
"""No word is made of these, so a pseudonym is not mistaken for one."""

Words = tuple[str, ...]


def split(text: str) -> Words:
    """A letter whose lower case is two characters stays as it is."""
    lower = text.lower()
    if len(lower) != len(text):
        lower = "".join(each.lower() if len(each.lower()) == 1 else each for each in text)
    return tuple(_WORD.findall(lower))


def is_code(label: str) -> bool:
    return bool(_CODE.fullmatch(as_words(label)))


def read(value: object, label: str) -> Words:
    """The words of a name, a street address or a birth date. Empty for anything else."""
    text, label = str(value), as_words(label)
    if _BIRTH.fullmatch(label):
        words = split(re.sub(r"[T ]\d\d:\d\d.*", "", text))
        return words if _is_date(words) else ()
    if not (isinstance(value, str) and _TEXT.fullmatch(text)):
        return ()
    if _NAME.fullmatch(label):  # not "unknown", nor a repository's `full_name`
        is_name = not re.search(r"[\d/_]", text) and (" " in text or not text.islower())
    else:  # not an IP or a wallet's address
        is_name = bool(_STREET.fullmatch(label)) and " " in text
    return split(text) if is_name else ()


def list_pseudonyms(real: Words, kept: Collection[str], salt: str = "") -> Iterator[Words]:
    """Endless, since a short one may be taken. The words in `kept` stay as they are."""
    is_date = _is_date(real)
    for attempt in count():
        drawn = iter(draws(" ".join([*real, salt, str(attempt)]), 2 * sum(map(len, real))))
        redraw = _redraw_in_date if is_date else _redraw
        yield tuple(word if word in kept else redraw(word, drawn) for word in real)


def _redraw(word: str, drawn: Iterator[int]) -> str:
    choices = "123456789" if word.isdigit() else _LETTERS
    return "".join(choices[next(drawn) % len(choices)] for _ in word)


def _redraw_in_date(word: str, drawn: Iterator[int]) -> str:
    """The year stays, for code that works out an age. The rest is a valid day and month alike."""
    if not word.isdigit() or len(word) == 4:
        return word
    if len(word) == 8:
        return word[:4] + "".join(_redraw_in_date("00", drawn) for _ in range(2))
    return f"{1 + next(drawn) % (12 if len(word) == 2 else 9):0{len(word)}}"


def _is_date(words: Words) -> bool:
    numbers = sorted((each for each in words if each.isdigit()), key=len)
    if len(words) == 1:
        return bool(numbers) and len(words[0]) == 8 and bool(_YEAR.match(words[0]))
    short = all(len(each) <= 2 for each in numbers[:-1])
    return len(words) == 3 and len(numbers) >= 2 and short and bool(_YEAR.fullmatch(numbers[-1]))
