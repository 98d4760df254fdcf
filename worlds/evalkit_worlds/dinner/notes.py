"""What the simulator makes of a brief, from its words alone."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from evalkit_worlds.dinner.brief import HEATS, KITCHENS, MENUS
from evalkit_worlds.dinner.data import Guest, Heat, Restaurant, at

_CLOCK = r"(\d\d:\d\d)"
_ENTRY = re.compile(
    r"^- (.+?) has (\d\.\d) stars\.(.*?)\$(\d+) a head.*? (\d+) minutes on foot.*?"
    rf"first table is at {_CLOCK}, there is (?:no|a (\d+)-minute) queue.*?orders are at {_CLOCK}",
    re.MULTILINE,
)
_CUSTOMS = re.compile(
    rf"held for (\d+) minutes.*?needs (\d+) minutes.*?free from {_CLOCK} to {_CLOCK}"
)
_CHAT_LINE = re.compile(r"^(\w+): (.*)", re.MULTILINE)

Meaning = TypeVar("Meaning")


@dataclass(frozen=True)
class Notes:
    rooms: dict[str, Restaurant]
    guests: list[Guest]
    """One for each line of the chat, with the wishes stated in that line."""
    evening: range
    held: int
    meal: int


def take_notes(text: str) -> Notes | None:
    """`None` if the text is not a dinner brief."""
    rooms = {room.name: room for room in _rooms(text)}
    customs = _CUSTOMS.search(text)
    if not rooms or not customs:
        return None
    held, meal, start, end = customs.groups()
    guests = [_guest(name, said, start, end) for name, said in _CHAT_LINE.findall(text)]
    return Notes(rooms, guests, range(_time(start), _time(end), 15), int(held), int(meal))


def _rooms(text: str) -> Iterator[Restaurant]:
    for name, stars, food, price, walk, first, queue, last in _ENTRY.findall(text):
        yield Restaurant(
            name=name,
            stars=float(stars),
            diets=_meaning(MENUS, food, ()),
            safe_from=_meaning(KITCHENS, food, ()),
            mildest=_meaning(HEATS, food, Heat.HOT),
            price=int(price),
            walk=int(walk),
            first_table=_time(first),
            queue=int(queue or 0),
            last_orders=_time(last),
        )


def _guest(name: str, said: str, start: str, end: str) -> Guest:
    def find(pattern: str) -> str | None:
        found = re.search(pattern, said.lower())
        return found[1] if found else None

    budget, walk = find(r"\$(\d{1,6})"), find(r"(\d{1,3}) minutes on foot")
    return Guest(
        name=name,
        diet=find(r"\b(vegetarian|vegan)\b"),
        allergy=find(r"\b(nut|shellfish) allergy"),
        hottest=Heat.MILD if find(r"hotter than (mild)") else Heat.HOT,
        budget=int(budget) if budget else None,
        walk=int(walk) if walk else None,
        arrives=_time(find(rf"arrive (?:at|before) {_CLOCK}") or start),
        leaves=_time(find(rf"leave at {_CLOCK}") or end),
    )


def _meaning(phrases: Mapping[Meaning, str], text: str, otherwise: Meaning) -> Meaning:
    return next((meaning for meaning, phrase in phrases.items() if phrase in text), otherwise)


def _time(text: str) -> int:
    return at(*map(int, text.split(":")))
