"""Reading a booking out of a model's answer. Spelling is forgiven, but nothing is guessed."""

import json
import re
import reprlib
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from evalkit_worlds.dinner.data import at, clock

_TIME = re.compile(
    r"""(?<![\d:.]) (?P<hour>\d\d?)
        (?: (?P<mark>[:.]|\ ?h\ ?) (?P<minute>\d\d) (?::\d\d)? | (?P<sharp>\ ?h\b) )?
        (?: \ ?(?P<half>[ap])\.?\ ?m\b )? (?![:.]?\d)""",
    re.IGNORECASE | re.VERBOSE,
)


class Unreadable(Exception):
    """The answer books nothing. The message says why."""


class Booking(NamedTuple):
    restaurant: str
    time: int


def write_booking(booking: Booking, reason: str) -> str:
    fields = {"restaurant": booking.restaurant, "time": clock(booking.time), "reason": reason}
    return json.dumps(fields)


def read_booking(answer: str, listed: Collection[str]) -> Booking:
    """The one booking in an answer, with its restaurant spelt as in `listed`."""
    if not answer.strip():
        raise Unreadable("The agent gave no answer.")
    bookings = set()
    problem = Unreadable("The answer holds no JSON object.")
    objects = list(_objects(answer))
    # Stray JSON in the prose matters only when there is nothing else to complain about.
    for fields in [each for each in objects if "restaurant" in each] or objects:
        try:
            restaurant = _restaurant(fields.get("restaurant"), listed)
            bookings.add(Booking(restaurant, _time(fields.get("time"))))
        except Unreadable as error:
            problem = error
    if len(bookings) > 1:
        raise Unreadable(f"The answer is ambiguous: it makes {len(bookings)} different bookings.")
    if not bookings:
        raise problem
    return bookings.pop()


def _objects(text: str) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder(strict=False)  # models put real line breaks in their reasons
    for opening in re.finditer(r'\{\s*["}]', text):
        try:
            fields, _ = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            continue
        yield {key.strip().casefold(): value for key, value in fields.items()}


def _restaurant(said: object, listed: Collection[str]) -> str:
    if not isinstance(said, str) or not said.strip():
        raise Unreadable("The answer names no restaurant.")
    words = _words(said)
    named = [name for name in listed if _words(name) in words]
    if len(named) > 1:
        raise Unreadable(f"The restaurant is ambiguous: the answer names {' and '.join(named)}.")
    if not named or _words(re.sub(r"\([^()]*\)", " ", said)) != _words(named[0]):
        raise Unreadable(f"Unknown restaurant {reprlib.repr(said)}: it is not in the listing.")
    return named[0]


@lru_cache(maxsize=1024)
def _words(name: str) -> str:
    """A name with no case, accents, punctuation or "the", and a space on each side of a word."""
    letters = unicodedata.normalize("NFKD", name).casefold().replace("&", " and ")
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return f" {' '.join(word for word in re.findall('[a-z0-9]+', plain) if word != 'the')} "


def _time(said: object) -> int:
    if said is None:
        raise Unreadable("The answer gives no time.")
    text = " ".join(unicodedata.normalize("NFKC", said).split()) if isinstance(said, str) else ""
    found = [m for m in _TIME.finditer(text) if m["mark"] or m["sharp"] or m["half"]]
    times = {_minutes(match) for match in found}
    time = times.pop() if len(times) == 1 else None
    if time is None:
        raise Unreadable(
            f"The time {reprlib.repr(said)} is not readable as one time, such as 19:45 or 7:45 PM."
        )
    return time


def _minutes(match: re.Match[str]) -> int | None:
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    half = (match["half"] or "").lower()
    if hour > 23 or minute > 59 or (half == "a" and hour > 12):
        return None
    if half:
        return at(hour % 12 + (12 if half == "p" else 0), minute)
    # A bare "7:45" could be either half of the day.
    return at(hour, minute) if len(match["hour"]) == 2 else None
