"""Finds e-mail addresses, phone, card and IBAN numbers in JSON data, and replaces them.

`phonenumbers.PhoneNumberMatcher` cannot stand in for the patterns. Of the texts in our tests, it
missed 11 of 25 phone numbers with one region, and with twelve it changed 11 of 23 other numbers.
"""

import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

from stdnum import luhn, numdb

from evalkit._util.pii import escapes, pseudonyms
from evalkit._util.pii.cues import Cue, CueReader
from evalkit._util.pii.fields import list_fields_in, map_fields
from evalkit._util.pii.phones import is_phone_number
from evalkit._util.pii.pseudonyms import PHONE_TAIL, compact, passes_mod_97

T = TypeVar("T")

# The length is what tells where an IBAN ends in a sentence.
_IBAN_LENGTHS = {
    country: 4 + sum(map(int, re.findall(r"\d+", about["bban"])))
    for _, country, _, about, _ in numdb.get("iban").prefixes
}
_ANY_COUNTRY = "|".join(_IBAN_LENGTHS)
_WHOLE_IBAN = "|".join(
    rf"{country}(?:\s{{0,3}}\d){{2}}(?:[\s.-]{{0,3}}[a-z\d]){{{length - 4}}}"
    for country, length in _IBAN_LENGTHS.items()
)

# Patterns are matched against a copy of the text in which every space and dash is a plain one.
_SPACES = str.maketrans("\u00a0\u2007\u2009\u202f\u2010\u2011\u2012\u2013", "    ----")
_FLAGS = re.ASCII | re.IGNORECASE | re.VERBOSE
_NAME = r"[\w\u00c0-\u024f.%+-]"
_LABEL = r"[a-z\d\u00c0-\u024f-]+"
_START = r"(?<![a-z\d])"
_NUMBER_START = r"(?<![a-z\d$€£])(?<!\d[.:])"
_NUMBER_END = r"(?![a-z\d]|[.:]\d|,\d\d?(?!\d)|\ ?(?:[€$£%]|(?:euros?|eur|usd|gbp|chf)\b))"
_NO_PRICE = r"(?!\d+\.\d\d(?![.-]?\d))"
_PHONE_END = rf"(?:{_NUMBER_END}|(?=(?:x|ext\.?)\ ?\d))"
# No amount is as long as a card number, so an expiry date may follow in any way.
_CARD_START = rf"(?:{_NUMBER_START}|(?<=card)|(?<=visa))"
_CARD_END = r"(?:(?![a-z\d])|(?=exp|cv[vc]))"

# In order. Each takes its text away from those after it, and `other` is taken only to be left.
_PATTERNS = [
    (kind, re.compile(pattern, _FLAGS))
    for kind, pattern in (
        ("other", rf"(?<!{_NAME})git@|@\dx\.(?:png|jpe?g|gif|webp)\b"),  # a remote, an image
        # An apostrophe may be in a name, but after a lone `b` it opens a Python string.
        (
            "email",
            rf"(?<!{_NAME})(?:(?![bfru]'){_NAME}+['\u2019])?{_NAME}+(?:@|%40)(?:{_LABEL}\.)+[a-z]{{2,}}",
        ),
        ("other", rf"{_START}[\da-f]{{8}}(?:-[\da-f]{{4}}){{3}}-[\da-f]{{12}}"),
        ("iban", rf"{_START}(?=[a-z]{{2}}\s{{0,3}}\d)(?:{_WHOLE_IBAN})(?![a-z\d])"),
        # One that is mistyped or cut short still gives most of the account away.
        ("iban", rf"{_START}(?:{_ANY_COUNTRY})\d\d(?:\ ?\d){{10,32}}(?![a-z\d])"),
        (
            "other",
            r"""(?<![\d+.-])(?:
                (?:19|20)\d\d-[01]\d-[0-3]\d | [0-3]?\d([./-])[0-3]?\d\1(?:19|20)\d\d
            )(?!\d)""",
        ),
        ("other", r"(?<![\d.])\+\d+\.\d\d?(?![.-]?\d)"),  # an amount with its sign
        (
            "card",
            rf"""{_CARD_START}(?!(?:20\d\d\D){{3}}20\d\d)(?:  # not four years in a row
                [2-6]\d{{3}}([ .-])\d{{4}}\1\d{{4}}\1\d{{4}} | 3\d{{3}}([ -])\d{{6}}\2\d{{4,5}}
                | (?:4\d|5\d|2[2-7]|6\d|35)\d{{14}}(?:\d{{3}})? | 3[47]\d{{13}} | 3[068]\d{{12}}
            ){_CARD_END}""",
        ),
        (
            "odd card",
            rf"""{_CARD_START}(?:
                [2-6]\d{{3}}(?:[\s/-]{{0,3}}\d{{4}}){{3}} | 3[47]\d\d(?:[ -]\d{{4}}){{2}}[ -]\d{{3}}
            ){_CARD_END}""",
        ),
        (
            "phone",
            rf"""{_NUMBER_START}(?:
                (?:\+|00(?=[1-9]\d{{0,2}}\ ))[1-9]\d{{0,2}}[ .-]?(?:\(\d{{1,4}}\)[ .-]?)?
                  (?: [1-9]([ .-])\d\d(?:\1\d\d){{3}} | \d(?:[ .-]?\d){{5,11}} )
                | 0[1-9]([ .-])\d\d(?:\2\d\d){{3}}
                | (?:\(0[1-9]\d{{0,3}}\)\ ?|0[1-9]\d{{0,3}}[ /-])
                  (?: \d{{2,3}}([ .])\d\d\3\d\d | \d{{3,4}}[ -]?\d{{3,4}} )
                | (?:\([2-9]\d\d\)\ ?|[2-9]\d\d[ .-])\d{{3}}[ .-]\d{{4}}
            ){_PHONE_END}""",
        ),
        ("phone", rf"{_NUMBER_START}(?:\([2-9]\d\d\)\ ?|[2-9]\d\d-)\d{{3}}-\d{{4}}(?=,)"),
        # Personal only where the words around it, or its use elsewhere, say so.
        ("digits", rf"{_NUMBER_START}\d{{7,19}}{_PHONE_END}"),
        ("digits", rf"{_NUMBER_START}\d(?:[ -]?\d){{6,18}}{_PHONE_END}"),
        (
            "digits",
            rf"{_NUMBER_START}{_NO_PRICE}[+(]{{0,2}}\d(?:[ ()./-]{{0,3}}\d){{6,14}}{_PHONE_END}",
        ),
    )
]
_MANY_DIGITS = re.compile(r"\d(?:[\s().-]{0,3}[a-z]?\d){5}", _FLAGS)
_NATIONAL = re.compile(r"0[1-9]\d{8,9}|00[1-9]\d{9,11}")


def replaced(data: T) -> T:
    """The data with a pseudonym for each such value, wherever and however often it appears."""
    return _Replacer(lambda kind, real: pseudonyms.BY_KIND[kind](real), is_phone_number).apply(data)


def masked(data: T) -> T:
    """The data with only the kind of each such value, so that it equals its replaced self."""
    # A pseudonym need not fit a numbering plan, so none is asked for.
    return _Replacer(lambda kind, _: f"<{kind}>", lambda _: True).apply(data)


def find(data: object) -> list[tuple[str, str]]:
    """The kind and the text of each such value."""
    found: dict[tuple[str, str], None] = {}

    def note(kind: str, real: str) -> str:
        found[kind, real] = None
        return real

    _Replacer(note, is_phone_number).apply(data)
    return list(found)


class _Replacer:
    def __init__(self, replace: Callable[[str, str], str], is_phone: Callable[[str], bool]) -> None:
        self._replace = replace
        self._is_phone = is_phone
        self._known: set[str] = set()

    def apply(self, data: T) -> T:
        done = map_fields(data, self._change)
        # A number that one place shows to be personal may have come earlier with no such sign.
        return cast(T, map_fields(data, self._change) if self._known else done)

    def _change(self, value: object, key: str) -> Any:
        if type(value) is int and value >= 10**7:
            text = self._text(str(value), key)
            return int(text) if text.isdigit() else text
        if not isinstance(value, str):
            return value
        for each, label in list_fields_in(value):  # whose labels may show what its numbers are
            self._text(str(each), label)
        # By paragraph, since most hold nothing that is worth the patterns' time.
        return "\n\n".join(self._text(each, key) for each in value.split("\n\n"))

    def _text(self, text: str, key: str) -> str:
        rest = plain = escapes.flatten(text if text.isascii() else text.translate(_SPACES))
        if "@" not in plain and "%40" not in plain and not _MANY_DIGITS.search(plain):
            return text
        found: list[tuple[int, int, str]] = []
        cues = CueReader(plain, key)

        def take(hit: re.Match[str]) -> str:
            start, end = hit.span()
            if not (kind := self._kind(candidate, hit[0], cues.read(start, end))):
                return hit[0]
            if kind != "other":
                found.append((start, end, kind))
            return "\0" * len(hit[0])

        for candidate, pattern in _PATTERNS:  # noqa: B007
            rest = pattern.sub(take, rest)
        pieces, done = [], 0
        for start, end, kind in sorted(found):
            pieces += [text[done:start], self._replace(kind, _read(kind, text[start:end]))]
            done = end
        return "".join([*pieces, text[done:]])

    def _kind(self, candidate: str, hit: str, cue: Cue | None) -> str | None:
        """What a hit really is, given its key and the words around it."""
        if candidate in ("email", "other"):
            return candidate
        code = compact(hit)
        if candidate == "iban":
            mostly_digits = 2 * sum(map(str.isdigit, code)) > len(code)
            like_a_hash = hit.isalnum() and hit.islower() and not hit[2:].isdigit()
            checked = passes_mod_97(code) and (mostly_digits or hit.isupper())
            like_words = hit[:2].islower() and hit[2].isspace()  # "at 6175552671 or later"
            return (
                "iban"
                if checked or (mostly_digits and not like_a_hash and not like_words)
                else None
            )
        if len(code) >= 12 and (code in self._known or _is_card(candidate, hit, cue)):
            self._known.add(code)
            return "card"
        if "card" in candidate or len(code) > (17 if candidate == "phone" else 15):
            return None
        if code[-PHONE_TAIL:] in self._known or self._is_phone_here(candidate, hit, cue):
            self._known.add(code[-PHONE_TAIL:])
            return "phone"
        return None

    def _is_phone_here(self, candidate: str, hit: str, cue: Cue | None) -> bool:
        if cue == "phone":
            return True
        marked = hit[0] in "+("
        if cue in ("id", "account") and not marked:
            return False
        if _NATIONAL.fullmatch(hit) or (candidate == "phone" and len(compact(hit)) > PHONE_TAIL):
            return True
        return (cue == "contact" or marked) and self._is_phone(hit)


def _read(kind: str, text: str) -> str:
    return escapes.decode(text) if kind == "email" else text


def _is_card(candidate: str, hit: str, cue: Cue | None) -> bool:
    if cue == "card":
        return candidate != "phone"
    if "card" not in candidate:
        return False
    checked = luhn.is_valid(compact(hit))
    if cue == "id":
        return checked and " " in hit
    # One that is mistyped still gives most of the card away.
    return checked or (candidate == "card" and not hit.isdigit() and cue != "account")
