"""Swaps personal data for pseudonyms and back, so that a recording holds none and still replays."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from evalkit._util.pii import pseudonyms
from evalkit._util.pii.pseudonyms import PHONE_TAIL, compact
from evalkit._util.pii.replace import find

T = TypeVar("T")

_GAP = r"[\s().\u2010-\u2013/-]{0,3}"
_NUMBER = re.compile(r"\d(?:[ ().-]{0,2}\d){6,18}")
_BLOB = re.compile(r"(?:data:[\w/.+-]+;base64,)?[\w+/=-]{4096,}")
_PSEUDONYMS: dict[str, Callable[[str], str]] = {
    "email": pseudonyms.email,
    "iban": pseudonyms.iban,
    "card": pseudonyms.card_with_its_ending,
    "phone": pseudonyms.phone,
}


class StandIns:
    """The personal data that one attempt's live tools gave, each value with its pseudonym.

    Values are held in one spelling, and swapped however they are spaced.
    """

    def __init__(self) -> None:
        self._pseudonyms: dict[str, str] = {}
        self._unknown: set[str] = set()
        """The pseudonyms in a recording whose real values have not turned up."""
        self._given: set[str] = set()

    def copy(self) -> "StandIns":
        twin = StandIns()
        twin._pseudonyms = dict(self._pseudonyms)
        return twin

    def note_given(self, data: object) -> None:
        """What the agent has from the start, and so may use before any tool has returned it."""
        self._given |= {real for real, _ in _list_candidates(data)}

    def learn(self, data: object) -> None:
        """From now on, hides each personal value that the data holds."""
        self._pseudonyms.update(_pair(kind, real) for kind, real in find(_without_blobs(data)))

    def add(self, reals: dict[str, str]) -> None:
        """Takes back what `list_in` gave."""
        self._pseudonyms.update({real: pseudonym for pseudonym, real in reals.items()})

    def expect(self, recorded: Iterable[str]) -> None:
        self._unknown |= set(recorded) - set(self._pseudonyms.values())

    def recognise(self, data: object) -> None:
        """Finds the real value of an expected pseudonym where a case or a prompt states it."""
        for real, pseudonym in _list_candidates(data) if self._unknown else ():
            if pseudonym in self._unknown:
                self._unknown.remove(pseudonym)
                self._pseudonyms[real] = pseudonym

    def list_in(self, data: object) -> dict[str, str]:
        """The real values that the data holds, by their pseudonyms."""
        text = "\0".join(_list_texts(data))
        return {new: real for real, new in self._pseudonyms.items() if _spelt(real).search(text)}

    def hide(self, data: T) -> T:
        return _swap(data, self._pseudonyms)

    def hide_in_key(self, data: T) -> T:
        """For what is only hashed, and must not depend on which of two tools returned first."""
        return _swap(data, {k: v for k, v in self._pseudonyms.items() if k not in self._given})

    def restore(self, data: T) -> T:
        return _swap(data, {new: real for real, new in self._pseudonyms.items()})


def _list_candidates(data: object) -> list[tuple[str, str]]:
    """Any long number too, since only a tool's result may show that it is personal."""
    data = _without_blobs(data)
    numbers = [hit for text in _list_texts(data) for hit in _NUMBER.findall(text)]
    cards = [("card", each) for each in numbers if len(compact(each)) >= 12]
    return [_pair(*each) for each in (*find(data), *cards, *(("phone", n) for n in numbers))]


def _without_blobs(value: Any) -> Any:
    """Searching an image's base64 takes seconds, and finds only what chance put there."""
    if isinstance(value, dict):
        return {key: _without_blobs(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_blobs, value))
    return "" if isinstance(value, str) and _BLOB.fullmatch(value) else value


def _pair(kind: str, real: str) -> tuple[str, str]:
    pseudonym = _PSEUDONYMS[kind](real)
    if kind == "email":
        return real, pseudonym
    # A phone number's national and international forms differ only before its tail.
    start = -PHONE_TAIL if kind == "phone" else 0
    return compact(real)[start:], compact(pseudonym)[start:]


def _spelt(value: str) -> re.Pattern[str]:
    if "@" in value:
        return re.compile(rf"(?<![a-z\d]){re.escape(value)}(?![a-z\d])", re.IGNORECASE)
    return re.compile(_GAP.join(value) + r"(?!\d)", re.IGNORECASE)


def _swap(data: T, table: dict[str, str]) -> T:
    # Longest first, since one address may end in another, and a card in a phone number.
    swaps = [(_spelt(old), table[old]) for old in sorted(table, key=lambda k: (-len(k), k))]

    def walk(value: Any) -> Any:
        if isinstance(value, dict):
            return {walk(key): walk(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(walk, value))
        if type(value) is int:
            return int(walk(str(value)))
        for pattern, new in swaps if isinstance(value, str) else ():
            value = pattern.sub(partial(_respell, new), value)
        return value

    return walk(data) if swaps else data


def _respell(new: str, old: re.Match[str]) -> str:
    return new if "@" in new else pseudonyms.laid_out(old[0], new)


def _list_texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _list_texts(each)
    elif isinstance(value, str | int):
        yield str(value)
