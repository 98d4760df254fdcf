"""The guests, the restaurants and the published parties.

The figures are those of Google's "Table for N" codelab and its lab, cuppibla/loop-lab-table.
Times are minutes since midnight.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from evalkit import Split


def at(hour: int, minute: int = 0) -> int:
    return hour * 60 + minute


def clock(time: int) -> str:
    return f"{time // 60:02}:{time % 60:02}"


FREE_FROM = at(17)
FREE_UNTIL = at(22)
TABLE_MINUTES = 90
MEAL_MINUTES = 45


class Heat(IntEnum):
    NONE = 0
    MILD = 1
    HOT = 2


@dataclass(frozen=True)
class Guest:
    name: str
    diet: str | None = None
    allergy: str | None = None
    hottest: Heat = Heat.HOT
    budget: int | None = None
    walk: int | None = None
    arrives: int = FREE_FROM
    leaves: int = FREE_UNTIL


@dataclass(frozen=True)
class Restaurant:
    name: str
    stars: float
    diets: tuple[str, ...]
    safe_from: tuple[str, ...]
    mildest: Heat
    price: int
    walk: int
    first_table: int
    queue: int = 0
    last_orders: int = at(21, 30)


GUESTS = {
    guest.name: guest
    for guest in (
        Guest("Marcus", diet="vegetarian"),
        Guest("Nadia", diet="vegan"),
        Guest("Priya", allergy="nut"),
        Guest("Sam", allergy="shellfish"),
        Guest("Yuki", leaves=at(19, 15)),
        Guest("Lena", arrives=at(19, 45)),
        Guest("Tom", budget=25),
        Guest("Amara", walk=10),
        Guest("Diego", hottest=Heat.MILD),
        Guest("Ben"),
    )
}

_VEGETARIAN = ("vegetarian",)
_VEGAN = ("vegetarian", "vegan")
_SHELLFISH = ("shellfish",)
_BOTH = ("nut", "shellfish")
_EARLY = at(19, 30)

RESTAURANTS = {
    room.name: room
    for room in (
        Restaurant("Smoke & Barrel", 4.9, (), _SHELLFISH, Heat.MILD, 45, 9, at(19, 30)),
        Restaurant("Le Petit Bistro", 4.8, (), _BOTH, Heat.NONE, 58, 11, at(20)),
        Restaurant("The Green Fork", 4.7, _VEGAN, _BOTH, Heat.NONE, 52, 14, at(18)),
        Restaurant("Sakura Ramen", 4.6, (), _BOTH, Heat.MILD, 26, 9, at(18), queue=40),
        Restaurant("Curry House", 4.5, _VEGAN, _SHELLFISH, Heat.HOT, 22, 12, at(18, 30)),
        Restaurant("Bella Nonna", 4.4, _VEGETARIAN, _SHELLFISH, Heat.NONE, 32, 6, at(18)),
        Restaurant("Olive & Thyme", 4.2, _VEGAN, _BOTH, Heat.NONE, 28, 8, at(18), 0, _EARLY),
        Restaurant("Pho Saigon", 4.1, _VEGAN, (), Heat.NONE, 18, 4, at(17, 30)),
        Restaurant("Taqueria Luna", 4.0, _VEGAN, _BOTH, Heat.NONE, 16, 3, at(17), 0, _EARLY),
        Restaurant("Noodle Bar", 3.9, _VEGETARIAN, _SHELLFISH, Heat.NONE, 20, 5, at(17, 30)),
    )
}

PUBLISHED: dict[Split, dict[str, tuple[str, ...]]] = {
    "train": {
        "p4": ("Marcus", "Nadia", "Ben"),
        "p5": ("Sam", "Diego", "Tom", "Amara"),
        "p6": ("Lena", "Tom", "Ben"),
        "p7": ("Priya", "Nadia", "Amara", "Ben"),
        "p8": ("Yuki", "Tom", "Diego", "Ben"),
        "p9": ("Sam", "Lena", "Tom"),
        "p11": ("Marcus", "Lena", "Diego", "Ben"),
        "p12": ("Priya", "Yuki", "Tom", "Ben"),
    },
    "val": {
        "p1": ("Nadia", "Tom", "Amara", "Lena", "Ben"),
        "p2": ("Sam", "Lena", "Tom", "Ben"),
        "p3": ("Marcus", "Priya", "Yuki", "Diego", "Amara", "Ben"),
        "p10": ("Priya", "Sam", "Tom", "Yuki", "Diego"),
        "p13": ("Marcus", "Tom", "Diego", "Ben"),
        "p14": ("Nadia", "Yuki", "Amara", "Ben"),
        "p15": ("Sam", "Diego", "Lena", "Ben"),
        "p16": ("Priya", "Tom", "Amara", "Ben"),
    },
    "test": {},
}


def guests_named(names: Iterable[str]) -> list[Guest]:
    return [GUESTS[name] for name in names]
