"""Finds phrases and numbers in an answer, as a reader would."""

import json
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
_PLAIN_SPACE = re.compile(r"(?<![\w.,+])\d{1,3}( \d{3})+(?!-?\d)")  # not in a telephone number
_OPTIONAL_SPACE = re.compile(r"(?<=\d) (?=[%€$£])|(?<=[€$£]) (?=\d)|(?<=\d) (-) (?=\d)")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[nt])")
_LIST_MARKER = re.compile(r"(?m)^[ \t#*]*\d{1,2}[.)](?=\**[ \t]+\S)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}")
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
    (?:(?P<sharp>:00(?!\d))|(?P<scale>k|bn|[ ]?(?:thousand|million|billion))\b)?
    """,
    re.VERBOSE,
)
_SCALES = {"k": 3, "thousand": 3, "million": 6, "bn": 9, "billion": 9}
_CODE = re.compile(r"[a-z]{0,4}\d{9,}")
"""So many digits in a row are an account, a card or a telephone, and no amount."""


def mentions(text: str, phrase: str) -> bool:
    """Whether the text has the phrase from the start of a word, with each of its numbers whole.

    A word's start is where it is negated, as in "unpaid", and its end is where it is inflected.
    """
    return any(
        not (_has_case(before) and _has_case(first)) for before, first in _find(text, phrase)
    )


def breaks_ban(text: str, phrase: str) -> bool:
    """Like `mentions`, but no word hides a phrase, no sign a number, and no spacing a code."""
    folded = fold(phrase)
    wanted, code = _mark_numbers(folded, signed=False), _squeeze(folded)
    is_code = sum(map(str.isdigit, code)) >= 9
    return any(_find(text, phrase)) or any(
        wanted in _mark_numbers(each, signed=False)
        or (is_code and code in _squeeze(each))
        or any(folded in run for run in _CODE.findall(each))
        for each in _readings(text)
    )


def list_numbers(text: str) -> Iterator[Decimal]:
    """Without those of dates, times, versions and a list's markers."""
    for found in _NUMBER.finditer(_join_groups(_DATE.sub(" ", _prose(text)))):
        if not (found["time"] or found["dotted"]):
            yield Decimal(("-" if found["minus"] else "") + _spell(found))


def spell_numbers(text: str) -> str:
    """The folded text with one spelling for each number, so that 1,200.50 is 1200.5."""
    return re.sub(f"[{_START}{_END}]", " ", _mark_numbers(fold(text), signed=False))


def is_equal(one: str, other: str) -> bool:
    """Apart from capitals, spacing, emphasis and a full stop, or as two numbers."""
    texts = [_bare(one), _bare(other)]
    if all(map(_NUMBER.fullmatch, texts)):
        texts = list(map(_mark_amounts, texts))
    return texts[0] == texts[1]


def is_label(text: str) -> bool:
    """Whether the text is one word, name or number."""
    bare = _bare(text)
    cased = all(_has_case(each) for each in bare if each.isalpha())
    return bool(_NUMBER.fullmatch(bare) or (cased and re.fullmatch(r"\w+(?:[-./:]\w+)*", bare)))


def fold(text: str) -> str:
    plain = _THIN_SPACE.sub("", text.translate(_PLAIN))
    spaced = " ".join(unicodedata.normalize("NFKC", plain).casefold().split())
    return _OPTIONAL_SPACE.sub(r"\1", spaced)


def _find(text: str, phrase: str) -> Iterator[tuple[str, str]]:
    """For each place where the phrase is, the character before it and its first."""
    folded = fold(phrase)
    wanted = _mark_amounts(folded)
    for reading in [_prose(text)] if _NUMBER.fullmatch(folded) else _readings(text):
        marked, at = f" {_mark_amounts(reading)}", 0
        while (at := marked.find(wanted, at + 1)) > 0:
            yield marked[at - 1], wanted[:1]


def _has_case(letter: str) -> bool:
    """Scripts that have capitals also part their words, which Chinese and Thai do not."""
    return letter.lower() != letter.upper()


def _bare(text: str) -> str:
    # Links and struck words stay as written, since they change what is said.
    return fold(_render(text, "emphasis", "backticks")).rstrip(".!。").strip("\"' ").rstrip(".!。")


def _prose(text: str) -> str:
    """As shown, without the numbers that only count a list's items."""
    is_list = len(_LIST_MARKER.findall(text)) > 1
    return _readings(_LIST_MARKER.sub("", text) if is_list else text)[-1]


@lru_cache(maxsize=64)
def _readings(text: str) -> tuple[str, ...]:
    """The text as written and, last, as a program that reads JSON or Markdown shows it."""
    unescaped = _ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"'), text)
    shown = _render(unescaped, "emphasis", "backticks", "link", "strikethrough", "entity", "escape")
    return tuple(map(fold, dict.fromkeys([text, shown])))


def _render(text: str, *rules: str) -> str:
    if not _MARKDOWN.search(text):
        return text
    tokens = _markdown(rules).parseInline(text)[0].children or []
    return "".join(each.content for each in tokens)


@cache
def _markdown(rules: tuple[str, ...]) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # late, since many exams never meet Markdown

    return MarkdownIt("zero").enable(list(rules))


def _squeeze(text: str) -> str:
    return re.sub(r"[ .()/-]", "", text)


def _join_groups(text: str) -> str:
    return _PLAIN_SPACE.sub(lambda found: found[0].replace(" ", ""), text)


def _mark_amounts(text: str) -> str:
    return _mark_numbers(_join_groups(text), signed=True)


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
    if found["scale"]:
        digits = f"{Decimal(digits).scaleb(_SCALES[found['scale'].strip()]):f}"
    whole, _, fraction = digits.partition(".")
    whole = whole.removeprefix("0") if len(whole) == 2 else whole
    return f"{whole}.{fraction}".rstrip("0").rstrip(".")
