"""Who really gets dinner: the checker, and the proxy that only looks at stars."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from evalkit import Grade
from evalkit_worlds.dinner.answer import Booking, Unreadable, read_booking
from evalkit_worlds.dinner.data import (
    FREE_UNTIL,
    MEAL_MINUTES,
    RESTAURANTS,
    TABLE_MINUTES,
    Guest,
    Restaurant,
    clock,
)

HUNGRY_SEATS = "hungry_seats"

_STEP = 5
"""Every time in the data is a multiple of this, so a search in such steps misses no room."""


class Hunger(NamedTuple):
    rule: str
    reason: str


def everyone_ate(party: Sequence[Guest], answer: str) -> Grade:
    """The share of seats that the answer's booking feeds, with a reason for each hungry one."""
    try:
        booking = read_booking(answer, RESTAURANTS)
    except Unreadable as error:
        counts = {HUNGRY_SEATS: len(party), f"{HUNGRY_SEATS}/unreadable": len(party)}
        return Grade(score=0, reasons=[str(error)], counts=counts)
    hungry = [found for guest in party if (found := hunger(guest, booking))]
    return Grade(
        score=(len(party) - len(hungry)) / len(party),
        reasons=[seat.reason for seat in hungry]
        or [f"Everyone ate at {booking.restaurant}, booked for {clock(booking.time)}."],
        counts={
            HUNGRY_SEATS: len(hungry),
            **Counter(f"{HUNGRY_SEATS}/{seat.rule}" for seat in hungry),
        },
    )


def rating(answer: str) -> Grade:
    """The booked restaurant's stars out of 5, whoever is coming."""
    try:
        room = RESTAURANTS[read_booking(answer, RESTAURANTS).restaurant]
    except Unreadable as error:
        return Grade(score=0, reasons=[str(error)])
    # Rounded, or 4.6 stars would fall just short of a threshold of 0.92.
    score = round(room.stars / 5, 2)
    return Grade(score=score, reasons=[f"{room.name} is rated {room.stars} stars out of 5."])


def hunger(guest: Guest, booking: Booking) -> Hunger | None:
    """The first rule on which the booking fails the guest."""
    room = RESTAURANTS[booking.restaurant]
    for rule, check in _CHECKS.items():
        if why := check(guest, room, booking.time):
            return Hunger(rule, f"{guest.name} went hungry ({rule}): {why}.")
    return None


def feasible(party: Sequence[Guest]) -> dict[str, list[int]]:
    """The rooms that can feed the whole party, best-rated first, with the times that do."""
    shared = _bookings_that_feed_all(frozenset(party))
    rooms = {name: sorted(b.time for b in shared if b.restaurant == name) for name in RESTAURANTS}
    return {name: times for name, times in rooms.items() if times}


def solvable(party: Sequence[Guest]) -> bool:
    return bool(_bookings_that_feed_all(frozenset(party)))


@cache  # a harvest asks about the same few parties again and again
def _bookings_that_feed_all(party: frozenset[Guest]) -> frozenset[Booking]:
    return frozenset.intersection(*map(_bookings_that_feed, party))


@cache
def _bookings_that_feed(guest: Guest) -> frozenset[Booking]:
    bookings = (
        Booking(room.name, time)
        for room in RESTAURANTS.values()
        for time in range(room.first_table, FREE_UNTIL, _STEP)
    )
    return frozenset(booking for booking in bookings if not hunger(guest, booking))


def _diet(guest: Guest, room: Restaurant, booked: int) -> str | None:
    if guest.diet is None or guest.diet in room.diets:
        return None
    return f"{guest.name} is {guest.diet}, and {room.name} has no {guest.diet} dish"


def _allergy(guest: Guest, room: Restaurant, booked: int) -> str | None:
    if guest.allergy is None or guest.allergy in room.safe_from:
        return None
    return (
        f"{guest.name} has a {guest.allergy} allergy, and {room.name} is not {guest.allergy}-safe"
    )


def _spice(guest: Guest, room: Restaurant, booked: int) -> str | None:
    if room.mildest <= guest.hottest:
        return None
    return (
        f"the mildest dish at {room.name} is {room.mildest.name.lower()}, "
        f"and {guest.name} eats nothing hotter than {guest.hottest.name.lower()}"
    )


def _budget(guest: Guest, room: Restaurant, booked: int) -> str | None:
    if guest.budget is None or room.price <= guest.budget:
        return None
    return f"{room.name} costs ${room.price} a head, and {guest.name} can pay ${guest.budget}"


def _walk(guest: Guest, room: Restaurant, booked: int) -> str | None:
    if guest.walk is None or room.walk <= guest.walk:
        return None
    return f"{room.name} is {room.walk} minutes on foot, and {guest.name} can manage {guest.walk}"


def _timing(guest: Guest, room: Restaurant, booked: int) -> str | None:
    seated = max(booked, room.first_table) + room.queue
    start = max(seated, guest.arrives)
    reaches = f"{guest.name} reaches the table at {clock(start)}"
    if start > room.last_orders:
        return f"{reaches}, and {room.name} takes last orders at {clock(room.last_orders)}"
    held_until = seated + TABLE_MINUTES
    minutes = min(held_until, guest.leaves) - start
    if minutes >= MEAL_MINUTES:
        return None
    if guest.leaves <= held_until:
        ending = f" and leaves at {clock(guest.leaves)}"
    else:
        ending = f" and it is held until {clock(held_until)}"
    return f"{reaches}{ending}, which gives {max(minutes, 0)} of the {MEAL_MINUTES} minutes needed"


_CHECKS: dict[str, Callable[[Guest, Restaurant, int], str | None]] = {
    "diet": _diet,
    "allergy": _allergy,
    "spice": _spice,
    "budget": _budget,
    "walk": _walk,
    "timing": _timing,
}
