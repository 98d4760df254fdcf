"""Swaps personal data for pseudonyms and back, so that a recording holds none and still replays."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeVar

from evalkit._util.pii import escapes, labelled, pseudonyms, swapping
from evalkit._util.pii.fields import list_fields, map_fields
from evalkit._util.pii.labelled import Words
from evalkit._util.pii.pseudonyms import PHONE_TAIL, compact
from evalkit._util.pii.replace import find
from evalkit._util.pii.swapping import CODE, WORDS

T = TypeVar("T")

_NUMBER = re.compile(r"\d(?:[ ().-]{0,2}\d){6,18}")
_BLOB = re.compile(r"(?:data:[\w/.+-]+;base64,)?[\w+/=-]{4096,}")
_PSEUDONYMS = pseudonyms.BY_KIND | {"card": pseudonyms.card_with_its_ending}


class StandIns:
    """The personal data that one attempt's live tools gave, each value with its pseudonym.

    Values are held in one spelling, and swapped however they are spaced or escaped.
    """

    def __init__(self) -> None:
        self._pseudonyms: dict[str, str] = {}
        self._unknown: set[str] = set()
        """The pseudonyms in a recording whose real values have not turned up."""
        self._given: set[str] = set()
        self._stated: set[str] = set()

    def copy(self) -> "StandIns":
        twin = StandIns()
        twin._pseudonyms, twin._stated = dict(self._pseudonyms), self._stated
        return twin

    def note_given(self, data: object) -> None:
        """What the agent has from the start, and so may use before any tool has returned it."""
        self._given |= {real for real, _ in _list_candidates(data)}
        self.note_stated(data)

    def note_stated(self, data: object) -> None:
        """Its words stay in a name or an address, or a case that expects "Anna" would not match."""
        fields = list_fields(_without_blobs(data))
        self._stated |= {word for value, _ in fields for word in labelled.split(str(value))}

    def learn(self, data: object) -> None:
        """From now on, hides each personal value that the data holds."""
        data = _without_blobs(data)
        found = find(data)
        self._pseudonyms.update(_pair(kind, real) for kind, real in found)
        # A card's code has so few values that, without the number, its pseudonym would betray it.
        cards = " ".join(sorted(compact(real) for kind, real in found if kind == "card"))
        taken = {*self._pseudonyms, *self._pseudonyms.values()}
        for value, label in list_fields(data):
            if words := labelled.read(value, label):
                self._learn_words(WORDS, words, "", taken)
            elif labelled.is_code(label) and re.fullmatch(r"\d{3,4}", str(value)):
                self._learn_words(CODE, (str(value),), cards, taken)

    def add(self, reals: dict[str, str]) -> None:
        """Takes back what `list_in` gave."""
        self._pseudonyms.update({real: pseudonym for pseudonym, real in reals.items()})

    def expect(self, recorded: Iterable[str]) -> None:
        self._unknown |= set(recorded) - set(self._pseudonyms.values())

    def recognise(self, data: object) -> None:
        """Finds the real value of an expected pseudonym where a case or a prompt states it."""
        candidates = [*_list_candidates(data), *self._list_phrases(data)] if self._unknown else ()
        for real, pseudonym in candidates:
            if pseudonym in self._unknown and pseudonym != real:
                self._unknown.remove(pseudonym)
                self._pseudonyms[real] = pseudonym

    def list_in(self, data: object) -> dict[str, str]:
        """The real values that the data holds, by their pseudonyms."""
        held = swapping.list_swapped(data, self._pseudonyms)
        return {self._pseudonyms[real]: real for real in held}

    def hide(self, data: T) -> T:
        return swapping.swap(data, self._pseudonyms)

    def hide_in_key(self, data: T) -> T:
        """For what is only hashed, and must not depend on which of two tools returned first."""
        table = {real: new for real, new in self._pseudonyms.items() if real not in self._given}
        return swapping.swap(data, table)

    def restore(self, data: T) -> T:
        return swapping.swap(data, {new: real for real, new in self._pseudonyms.items()})

    def _learn_words(self, kind: str, words: Words, salt: str, taken: set[str]) -> None:
        taken.add(real := kind + " ".join(words))
        options = islice(labelled.list_pseudonyms(words, self._stated, salt), 20)
        free = (new for each in options if (new := kind + " ".join(each)) not in taken)
        if real not in self._pseudonyms and (pseudonym := next(free, None)):
            self._pseudonyms[real] = pseudonym
            taken.add(pseudonym)

    def _list_phrases(self, data: object) -> list[tuple[str, str]]:
        """Each run of words with the lengths of an expected pseudonym's, with its own."""
        expected = (each[1:].split() for each in self._unknown if each.startswith(WORDS))
        if not (shapes := {tuple(map(len, each)) for each in expected}):
            return []
        words = labelled.split(escapes.decode(" ".join(_list_texts(data))))
        lengths = tuple(map(len, words))
        runs = dict.fromkeys(
            words[start : start + size]
            for size in sorted(set(map(len, shapes)))
            for start in range(len(words))
            if lengths[start : start + size] in shapes
        )
        pairs = ((run, next(labelled.list_pseudonyms(run, self._stated))) for run in runs)
        return [(WORDS + " ".join(real), WORDS + " ".join(new)) for real, new in pairs]


def _list_candidates(data: object) -> list[tuple[str, str]]:
    """Any long number too, since only a tool's result may show that it is personal."""
    numbers = [hit for text in _list_texts(data) for hit in _NUMBER.findall(text)]
    cards = [("card", each) for each in numbers if len(compact(each)) >= 12]
    phones = [("phone", each) for each in numbers]
    return [_pair(*each) for each in (*find(_without_blobs(data)), *cards, *phones)]


def _without_blobs(data: object) -> Any:
    """Searching an image's base64 takes seconds, and finds only what chance put there."""
    return map_fields(data, lambda each, _: "" if _is_blob(each) else each)


def _is_blob(value: object) -> bool:
    return isinstance(value, str) and bool(_BLOB.fullmatch(value))


def _pair(kind: str, real: str) -> tuple[str, str]:
    pseudonym = _PSEUDONYMS[kind](real)
    if kind == "email":
        return real, pseudonym
    # A phone number's national and international forms differ only before its tail.
    start = -PHONE_TAIL if kind == "phone" else 0
    return compact(real)[start:], compact(pseudonym)[start:]


def _list_texts(data: object) -> list[str]:
    fields = (value for value, _ in list_fields(data))
    return [str(each) for each in fields if isinstance(each, str | int) and not _is_blob(each)]
