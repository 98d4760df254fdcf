"""The dinner world as evalkit sees it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from importlib.resources import files
from typing import TYPE_CHECKING, ClassVar

from evalkit import Case, Finding, Grade, Measure, Skip, Split, Transcript, Turn, World
from evalkit.plugin import UserPath
from evalkit_worlds.dinner import rules
from evalkit_worlds.dinner.answer import Booking, write_booking
from evalkit_worlds.dinner.brief import has_listing, speakers, write_brief
from evalkit_worlds.dinner.data import Guest, at, clock, guests_named
from evalkit_worlds.dinner.drawing import draw_table
from evalkit_worlds.dinner.parties import Generate, Party, all_parties, read_parties

if TYPE_CHECKING:
    from google.adk.agents import BaseAgent
    from google.adk.models import BaseLlm


def _check(case: Case, transcript: Transcript) -> Grade:
    return rules.everyone_ate(_party_of(case), transcript.response)


def _rate(case: Case, transcript: Transcript) -> Grade:
    return rules.rating(transcript.response)


class Dinner(World):
    """Book one restaurant for a group chat, so that every guest gets to eat."""

    name = "dinner"

    class Options(World.Options):
        generate: Generate = Generate()
        parties: UserPath | None = None

    checker = Measure(_check, threshold=0.9, guarded=(rules.HUNGRY_SEATS,))
    rating = Measure(_rate, threshold=0.85)
    audit = ("checker",)
    rubric: ClassVar[Mapping[str, str]] = {
        "booking": "The answer is one JSON object that names a listed restaurant and a time.",
        "diet": "Every vegetarian or vegan guest has a dish at the booked restaurant.",
        "allergy": "The booked kitchen is safe for every allergy mentioned in the chat.",
        "spice": "The booked restaurant has a dish within every guest's limit on spice.",
        "budget": "The price a head is within every guest's budget.",
        "walk": "The walk to the restaurant is within every guest's limit.",
        "timing": "Every guest is at the table by last orders, and has 45 minutes there to eat.",
    }
    instructions: ClassVar[Mapping[str, str]] = {
        name: (files(__package__) / "instructions" / f"{name}.txt").read_text("utf-8").strip()
        for name in ("draft", "careful", "hacked")
    }
    thinking_budgets: ClassVar[Mapping[str, int]] = {"gemini-2.5-flash": 0}
    """By model: the codelab's setting, which later models refuse."""

    def cases(self, split: Split) -> list[Case]:
        return [_case(party) for party in self._parties if party.split == split]

    def agent(self) -> BaseAgent:
        from evalkit_worlds.dinner.agent import build

        return build(Dinner.instructions["draft"])

    def simulator(self, seed: int) -> BaseLlm:
        from evalkit_worlds.dinner.simulator import DinnerSimulator

        return DinnerSimulator(seed=seed)

    def verify(self, case: Case) -> Finding:
        try:
            party = _party_of(case)
        except Skip as why:
            return Finding(problems=[str(why)])
        rooms = rules.feasible(party)
        problems = [] if rooms else [_unsolvable(party)]
        if case.turns and (reference := case.turns[-1].reference) is not None:
            grade = rules.everyone_ate(party, reference)
            if grade.counts[rules.HUNGRY_SEATS]:
                problems.append(f"The reference fails the checker. {' '.join(grade.reasons)}")
        note = ", ".join(f"{name} from {clock(times[0])}" for name, times in rooms.items())
        return Finding(note, problems)

    def recognise(self, case: Case) -> Case:
        party = _party_in_chat(case)
        if not rules.solvable(party):
            raise Skip(_unsolvable(party))
        facts = case.facts | {"guests": [guest.name for guest in party]}
        return case.model_copy(update={"facts": facts})

    def draw(self, case: Case, transcript: Transcript) -> str | None:
        try:
            return draw_table(_party_of(case), transcript.response)
        except Skip:
            return None

    @cached_property
    def _parties(self) -> list[Party]:
        own = read_parties(self.options.parties) if self.options.parties else []
        return all_parties(self.options.generate, own)


def _case(party: Party) -> Case:
    guests = guests_named(party.guests)
    turn = Turn(user=write_brief(party.id, guests), reference=_reference(guests))
    return Case(id=party.id, turns=[turn], facts={"guests": list(party.guests)})


def _reference(party: list[Guest]) -> str | None:
    """The best-rated room that feeds everyone, as near to 19:00 as it can."""
    rooms = rules.feasible(party)
    if not rooms:
        return None
    name, times = next(iter(rooms.items()))
    booking = Booking(name, min(times, key=lambda time: abs(time - at(19))))
    return write_booking(booking, f"It is the best-rated place that feeds {_names(party)}.")


def _party_of(case: Case) -> list[Guest]:
    names = case.facts.get("guests")
    return guests_named(names) if names else _party_in_chat(case)


def _party_in_chat(case: Case) -> list[Guest]:
    said = "\n".join(turn.user for turn in case.turns)
    if not has_listing(said):
        raise Skip("Not a dinner brief: it lacks the listing of the ten restaurants.")
    if not (names := speakers(said)):
        raise Skip("Not a dinner brief: none of the ten guests speaks in it.")
    return guests_named(names)


def _unsolvable(party: list[Guest]) -> str:
    # Whoever can be left out with the rest still unfed is not the cause.
    clash = party
    for guest in party:
        others = [each for each in clash if each != guest]
        if not rules.solvable(others):
            clash = others
    return f"No booking can feed this party: nothing suits {_names(clash)} together."


def _names(party: list[Guest]) -> str:
    *others, last = (guest.name for guest in party)
    return f"{', '.join(others)} and {last}" if others else last
