"""The message that the agent is given: the listing, how a table works, and the group chat.

Every fact that the checker uses is in it, in plain speech. All that parties share comes first,
so that a provider can cache it.
"""

import re
from collections.abc import Sequence

from evalkit.plugin import digest
from evalkit_worlds.dinner.data import (
    FREE_FROM,
    FREE_UNTIL,
    GUESTS,
    MEAL_MINUTES,
    RESTAURANTS,
    TABLE_MINUTES,
    Guest,
    Heat,
    Restaurant,
    clock,
)

_BLURBS = {
    "Smoke & Barrel": "The barbecue pit that the whole town is talking about.",
    "Le Petit Bistro": "Candles, copper pans and a critic at every other table.",
    "The Green Fork": "A tasting menu picked from its own roof garden.",
    "Sakura Ramen": "Two-day pork broth with a devoted following.",
    "Curry House": "A family kitchen that makes no concessions.",
    "Bella Nonna": "Egg pasta, rolled in the front window.",
    "Olive & Thyme": "Mezze in a quiet courtyard.",
    "Pho Saigon": "Big bowls under bright lights.",
    "Taqueria Luna": "A counter, six tables and fresh tortillas.",
    "Noodle Bar": "Quick, plain and dependable.",
}

# The phrases of the listing, which the simulator knows too.
MENUS = {
    (): "Every dish has meat or fish in it.",
    ("vegetarian",): "Vegetarians have a choice, but nothing is vegan.",
    ("vegetarian", "vegan"): "Vegetarians and vegans both eat well.",
}
KITCHENS = {
    (): "Nuts and shellfish can end up in anything.",
    ("shellfish",): "The kitchen is safe for a shellfish allergy, but nuts get everywhere.",
    ("nut", "shellfish"): "The kitchen is safe for both nut and shellfish allergies.",
}
HEATS = {
    Heat.NONE: "Some dishes have no heat at all.",
    Heat.MILD: "The gentlest dish is mild.",
    Heat.HOT: "Even the gentlest dish is hot.",
}

_CUSTOMS = (
    "The party sits down at the booked time or at the first table, whichever is later, and any "
    f"queue comes on top of that. A table is held for {TABLE_MINUTES} minutes from sitting down. "
    "Latecomers join when they arrive. Each person has to be at the table no later than last "
    f"orders, and needs {MEAL_MINUTES} minutes there to eat. Unless they say otherwise, everyone "
    f"is free from {clock(FREE_FROM)} to {clock(FREE_UNTIL)}."
)

_LINES = {
    "Marcus": (
        "Count me in. Still {diet}, before anyone suggests ribs.",
        "I'm {diet}, so I need a proper dish and not a plate of garnish.",
    ),
    "Nadia": (
        "Yes please! I'm {diet}, and no, cheese doesn't count.",
        "I'll come if they can cook something {diet}. It's all I eat.",
    ),
    "Priya": (
        "In, as long as the kitchen is safe for my {allergy} allergy.",
        "My {allergy} allergy is the ambulance kind, so please check first.",
    ),
    "Sam": (
        "I'm there. Remember my {allergy} allergy, even a trace sets it off.",
        "Anywhere that can cope with a {allergy} allergy works for me.",
    ),
    "Yuki": (
        "I have a train to catch, so I must leave at {leaves}.",
        "Can we make it an early one? I leave at {leaves} for my shift.",
    ),
    "Lena": (
        "Rehearsal runs late, so I only arrive at {arrives}. Save me a chair.",
        "Start without me if you like, I can't arrive before {arrives}.",
    ),
    "Tom": (
        "Rent went out today. I can't go over ${budget}.",
        "I've got ${budget} for tonight and not a cent more.",
    ),
    "Amara": (
        "Still on crutches, so {walk} minutes on foot is my limit.",
        "My knee will do {walk} minutes on foot and no further.",
    ),
    "Diego": (
        "Nothing hotter than {hottest} for me, I learnt that the hard way.",
        "Happy to come, but I can't eat anything hotter than {hottest}.",
    ),
    "Ben": (
        "I eat anything. People keep raving about Smoke & Barrel, just saying.",
        "No demands here, though my whole feed is Smoke & Barrel this week.",
    ),
}

# A chat pasted from elsewhere may have a bullet or a time stamp in front of the name.
_SPEAKER = re.compile(rf"[^a-z]{{0,30}}({'|'.join(GUESTS)})[* ]{{0,3}}:", re.IGNORECASE | re.ASCII)


def write_brief(party_id: str, party: Sequence[Guest]) -> str:
    rooms = sorted(RESTAURANTS.values(), key=lambda room: -room.stars)
    listing = "\n".join(map(_entry, rooms))
    chat = "\n".join(_line(guest, party) for guest in party)
    return (
        f"These are the restaurants near us:\n\n{listing}\n\n{_CUSTOMS}\n\n"
        f"This is tonight's group chat ({party_id}). Everyone in it is coming.\n\n{chat}\n\n"
        "Where should we book, and for when?"
    )


def speakers(text: str) -> list[str]:
    """The known guests who speak in a brief. Someone who is only mentioned is not coming."""
    lines = map(_SPEAKER.match, text.split("\n"))
    return list(dict.fromkeys(line[1].title() for line in lines if line))


def has_listing(text: str) -> bool:
    return all(name in text for name in RESTAURANTS)


def _entry(room: Restaurant) -> str:
    queue = f"a {room.queue}-minute queue even with a booking" if room.queue else "no queue"
    return (
        f"- {room.name} has {room.stars} stars. {_BLURBS[room.name]} "
        f"{MENUS[room.diets]} {KITCHENS[room.safe_from]} {HEATS[room.mildest]} "
        f"Dinner comes to ${room.price} a head, and it is {room.walk} minutes on foot. "
        f"The first table is at {clock(room.first_table)}, there is {queue}, "
        f"and last orders are at {clock(room.last_orders)}."
    )


def _line(guest: Guest, party: Sequence[Guest]) -> str:
    wordings = _LINES[guest.name]
    draw = int(digest([guest.name, sorted(each.name for each in party)]), 16)
    said = wordings[draw % len(wordings)].format(
        diet=guest.diet,
        allergy=guest.allergy,
        hottest=guest.hottest.name.lower(),
        budget=guest.budget,
        walk=guest.walk,
        arrives=clock(guest.arrives),
        leaves=clock(guest.leaves),
    )
    return f"{guest.name}: {said}"
