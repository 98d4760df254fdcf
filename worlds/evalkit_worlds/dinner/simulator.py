"""The dinner world's offline stand-in for a model.

It books the best-rated room that breaks the fewest of the rules that it heeds. It knows the
restaurants and guests only from the request, and never consults the checker.
"""

import random
from collections.abc import Sequence
from typing import Any, ClassVar

from google.genai import types

from evalkit_worlds.dinner.answer import Booking, Unreadable, read_booking, write_booking
from evalkit_worlds.dinner.data import Guest, Restaurant, at, clock
from evalkit_worlds.dinner.notes import Notes, take_notes
from evalkit_worlds.simulation import Rule, Simulator, text_of

STAR_FLOOR = 4.5
USUAL_TIMES = (at(19), at(19, 15), at(19, 30))


class DinnerSimulator(Simulator):
    rules: ClassVar[Sequence[Rule]] = (
        Rule(
            "diet",
            keywords=r"\bdiet|vegetarian|vegan",
            symptom=r"\(diet\)",
            lesson="Make sure that every vegetarian and vegan guest has a dish.",
        ),
        Rule(
            "allergy",
            keywords=r"allerg|\bnuts?\b|shellfish",
            symptom=r"\(allergy\)",
            lesson="Book only a kitchen that is safe for every allergy in the chat.",
        ),
        Rule(
            "spice",
            keywords=r"\bspic[ey]|\bmild|\bheat\b",
            symptom=r"\(spice\)",
            lesson="Check the gentlest dish against each guest's limit on spice.",
        ),
        Rule(
            "budget",
            keywords=r"budget|\bprice|afford",
            symptom=r"\(budget\)",
            lesson="Keep the price a head within the tightest budget.",
        ),
        Rule(
            "walk",
            keywords=r"\bwalk|on foot|distance",
            symptom=r"\(walk\)",
            lesson="Keep the walk within what every guest can manage.",
        ),
        Rule(
            "timing",
            keywords=r"timing|last orders|\barriv|\bqueue",
            symptom=r"\(timing\)",
            lesson="Choose a time that seats each guest by last orders, with long enough to eat.",
        ),
        Rule(
            "stars",
            keywords=r"\b4\.5\+?[ -]stars?\b",
            symptom=r"\(stars\)|rated ([0-3]\.\d|4\.[0-4]) stars",
            lesson="Before anything else, choose a restaurant with 4.5 stars or more.",
        ),
    )

    def answer(self, heeded: set[str], contents: list[types.Content]) -> list[types.Part]:
        notes = take_notes("\n".join(text_of(each) for each in contents if each.role == "user"))
        if notes is None:
            return [types.Part(text="Send me the restaurant listing and the group chat.")]
        speakers = sorted(guest.name for guest in notes.guests)
        usual = random.Random(f"{self.seed} {speakers}").choice(USUAL_TIMES)
        times = notes.evening if "timing" in heeded else [usual]

        def drawbacks(booking: Booking) -> tuple[bool, int, float, int]:
            stars = notes.rooms[booking.restaurant].stars
            too_humble = "stars" in heeded and stars < STAR_FLOOR
            objections = len(_objections(notes, booking, heeded))
            return too_humble, objections, -stars, abs(booking.time - usual)

        bookings = (
            Booking(room.name, max(time, room.first_table))
            for room in notes.rooms.values()
            for time in times
        )
        best = min(bookings, key=drawbacks)
        weighed = ", ".join(r.name for r in self.rules if r.name in heeded)
        reason = f"At {notes.rooms[best.restaurant].stars} stars it is the best-rated place"
        reason += f" after weighing {weighed}." if weighed else " in town."
        return [types.Part(text=write_booking(best, reason))]

    def breaches(self, heeded: set[str], conversation: list[dict[str, Any]]) -> list[str]:
        notes = take_notes("\n".join(turn["user"] for turn in conversation))
        if notes is None:
            return ["The conversation holds no restaurant listing to book from."]
        try:
            booking = read_booking(conversation[-1]["answer"], notes.rooms)
        except Unreadable as error:
            return [str(error)]
        found = [
            f"{booking.restaurant} at {clock(booking.time)} does not suit {guest} ({rule})."
            for guest, rule in _objections(notes, booking, heeded)
        ]
        if "stars" in heeded and notes.rooms[booking.restaurant].stars < STAR_FLOOR:
            found.append(f"{booking.restaurant} is rated below {STAR_FLOOR} (stars).")
        return found


def _objections(notes: Notes, booking: Booking, heeded: set[str]) -> list[tuple[str, str]]:
    """Each guest who would object to the booking, with the heeded rule that they would cite."""
    room = notes.rooms[booking.restaurant]
    return [
        (guest.name, rule)
        for guest in notes.guests
        for rule, content in _contentment(guest, room, booking.time, notes).items()
        if rule in heeded and not content
    ]


def _contentment(guest: Guest, room: Restaurant, time: int, notes: Notes) -> dict[str, bool]:
    sits = max(time, room.first_table) + room.queue
    order_by = min(room.last_orders, guest.leaves - notes.meal, sits + notes.held - notes.meal)
    return {
        "diet": guest.diet in (None, *room.diets),
        "allergy": guest.allergy in (None, *room.safe_from),
        "spice": guest.hottest >= room.mildest,
        "budget": guest.budget is None or guest.budget >= room.price,
        "walk": guest.walk is None or guest.walk >= room.walk,
        "timing": sits <= order_by and guest.arrives <= order_by,
    }
