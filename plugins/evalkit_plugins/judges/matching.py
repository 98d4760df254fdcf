"""Finds phrases and numbers in an answer, as a reader would."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_START, _END = "\x02", "\x03"
"""Put around each number, so that a search cannot stop inside one."""

# Models write typographic dashes and quotes where people type plain ones.
_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u2018\u2019\u02bc", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys(f"\u00ad\u200b\u2060\ufeff{_START}{_END}")
)
_THIN_SPACE = re.compile(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}(?!\d))")
_MARKDOWN = re.compile(r"[*_`~\\&\[]")

_NUMBER = re.compile(
    r"""
    (?P<minus>(?<![\w)%-])-(?P<currency>[$€£¥₹]?))?
    (?:
        (?P<time>\d{1,2}:(?!00)[0-5]\d(?!\d))
      | (?P<comma>(?<!\d,)(?:\d{1,3}(?:[. ]\d{3})+|\d+),\d{1,2}(?!,?\d))   # 1.403,91
      | (?P<dotted>\d+(?:\.\d+){2,})                                       # a version or a date
      | (?P<point>(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?!\d)|\d{1,3}(?:'\d{3})+|\d+)(?:\.\d+)?)
      | (?P<fraction>(?<![\w.])\.\d+)
    )
    (?P<sharp>:00(?!\d))?
    """,
    re.VERBOSE,
)
_CODE = re.compile(r"\d{9,}")
"""So many digits in a row are an account, a card or a telephone, and no amount."""


def mentions(text: str, phrase: str) -> bool:
    """Whether the text has the phrase, even inside a word, with each of its numbers whole."""
    wanted = _mark_numbers(fold(phrase), signed=True)
    return any(wanted in _mark_numbers(each, signed=True) for each in _readings(text))


def breaks_ban(text: str, phrase: str) -> bool:
    """Like `mentions`, but a minus sign hides no number, and nor does a long run of digits."""
    folded = fold(phrase)
    wanted = _mark_numbers(folded, signed=False)
    return mentions(text, phrase) or any(
        wanted in _mark_numbers(each, signed=False)
        or any(folded in code for code in _CODE.findall(each))
        for each in _readings(text)
    )


def list_numbers(text: str) -> Iterator[Decimal]:
    for found in _NUMBER.finditer(_readings(text)[-1]):
        if not (found["time"] or found["dotted"]):
            yield Decimal(("-" if found["minus"] else "") + _spell(found))


def is_equal(one: str, other: str) -> bool:
    """Apart from capitals, spacing, Markdown, how numbers are written, and a full stop."""
    return _mark_numbers(_bare(one), signed=True) == _mark_numbers(_bare(other), signed=True)


def is_label(text: str) -> bool:
    """Whether the text is one word, name or number."""
    bare = _bare(text)
    # Only letters that have capitals, since a whole sentence in Chinese or Thai has no space.
    cased = all(each.lower() != each.upper() for each in bare if each.isalpha())
    return bool(_NUMBER.fullmatch(bare) or (cased and re.fullmatch(r"\w+(?:[-./:]\w+)*", bare)))


def fold(text: str) -> str:
    plain = _THIN_SPACE.sub("", text.translate(_PLAIN))
    return " ".join(unicodedata.normalize("NFKC", plain).casefold().split())


def _bare(text: str) -> str:
    return _readings(text)[-1].rstrip(".!。").strip("\"' ").rstrip(".!。")


@lru_cache(maxsize=64)
def _readings(text: str) -> tuple[str, ...]:
    """The text as written and, last, as a chat window shows it."""
    if not _MARKDOWN.search(text):
        return (fold(text),)
    tokens = _markdown().parseInline(text)[0].children or []
    shown = "".join("\n" if each.type.endswith("break") else each.content for each in tokens)
    return fold(text), fold(shown)


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # late, since many exams never meet Markdown

    return MarkdownIt(options_update={"html": False}).enable("strikethrough")


def _mark_numbers(text: str, *, signed: bool) -> str:
    def mark(found: re.Match[str]) -> str:
        before, sign = (found["currency"], "-") if signed else (found["minus"], "")
        number = (sign if found["minus"] else "") + _spell(found)
        return f"{before or ''}{_START}{number}{_END}{found['sharp'] or ''}"

    return _NUMBER.sub(mark, text)


def _spell(found: re.Match[str]) -> str:
    """One spelling for each number. A code keeps its leading zeros; a day or an hour does not."""
    if found["dotted"]:
        return found["dotted"]
    if found["time"]:
        return found["time"].zfill(5)
    if found["comma"]:
        digits = re.sub("[. ]", "", found["comma"]).replace(",", ".")
    else:
        digits = re.sub("[,']", "", found["point"] or f"0{found['fraction']}")
    whole, _, fraction = digits.partition(".")
    whole = whole.removeprefix("0") if len(whole) == 2 else whole
    return f"{whole}.{fraction}".rstrip("0").rstrip(".")
