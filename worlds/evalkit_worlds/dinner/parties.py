"""Who dines in which split: the published parties, generated ones and the user's own."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints, field_validator

from evalkit import SPLITS, BadInput, Split
from evalkit.plugin import Options, digest, read_data, suggest, validated
from evalkit_worlds.dinner.data import GUESTS, PUBLISHED, guests_named
from evalkit_worlds.dinner.rules import solvable

Group = Sequence[str]
"""Guests, by name."""


class Generate(Options):
    """The size of each split, not counting the user's own parties."""

    train: int = Field(default=len(PUBLISHED["train"]), ge=len(PUBLISHED["train"]))
    val: int = Field(default=len(PUBLISHED["val"]), ge=len(PUBLISHED["val"]))
    test: int = Field(default=60, ge=1)
    seed: int = 0


class Party(Options):
    """Also the schema of an entry in the user's file."""

    id: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w .-]*$")]
    guests: list[str]
    split: Split = "val"

    @field_validator("guests")
    @classmethod
    def _known_guests(cls, given: list[str]) -> list[str]:
        names = [name.strip().title() for name in given]
        if not names:
            raise BadInput("A party needs at least one guest.")
        for name in names:
            if name not in GUESTS:
                raise BadInput(f"Unknown guest {name!r}. {suggest(name, GUESTS)}")
            if names.count(name) > 1:
                raise BadInput(f"{name} is listed twice. Name each guest once.")
        return names


def read_parties(path: Path) -> list[Party]:
    entries = read_data(path, "the parties")
    if not (entries and isinstance(entries, list) and all(isinstance(e, dict) for e in entries)):
        example = '[{"id": "book-club", "guests": ["Nadia", "Tom"]}]'
        raise BadInput(f"{path} must be a list of parties, such as {example}.")
    parties = []
    for number, entry in enumerate(entries, 1):
        try:
            parties.append(validated(Party, entry))
        except BadInput as error:
            raise BadInput(f"{path}, party {number}: {error}") from None
    return parties


def all_parties(sizes: Generate, own: Sequence[Party] = ()) -> list[Party]:
    """Every party of every split. No two share an id, or the same guests."""
    published = [
        Party(id=party_id, guests=list(guests), split=split)
        for split in SPLITS
        for party_id, guests in PUBLISHED[split].items()
    ]
    parties = [*published, *_generate(sizes, published, own), *own]
    _refuse_twins(parties)
    return parties


def _generate(sizes: Generate, published: Sequence[Party], own: Sequence[Party]) -> list[Party]:
    pool = _without(_shuffled_groups(sizes.seed), (party.guests for party in published))
    # `test` is drawn first, and blind to what joins the other splits, so that it stays sealed.
    test = _without(pool, (party.guests for party in own if party.split == "test"))[: sizes.test]
    # The pool is folded so that `train` and `val` grow from the two ends of a line, and reach
    # last what `test` would take next.
    line = _without(pool[::2][::-1] + pool[1::2], [*test, *(party.guests for party in own)])
    room = len(published) + len(test) + len(line)
    if (asked := sizes.train + sizes.val + sizes.test) > room:
        raise BadInput(
            f"world.generate asks for {asked} parties in all, but the ten guests allow only "
            f"{room} that a booking can feed. Lower world.generate.train, .val or .test."
        )
    drawn: dict[Split, list[Group]] = {
        "train": line[: sizes.train - len(PUBLISHED["train"])],
        "val": line[::-1][: sizes.val - len(PUBLISHED["val"])],
        "test": test,
    }
    return [
        Party(id=_generated_id(guests), guests=list(guests), split=split)
        for split, groups in drawn.items()
        for guests in groups
    ]


def _without(groups: Iterable[Group], taken: Iterable[Group]) -> list[Group]:
    tables = set(map(frozenset, taken))
    return [group for group in groups if frozenset(group) not in tables]


@cache
def _shuffled_groups(seed: int) -> list[Group]:
    return sorted(_solvable_groups(), key=lambda guests: digest([seed, guests]))


@cache
def _solvable_groups() -> list[Group]:
    groups = (group for size in range(2, len(GUESTS) + 1) for group in combinations(GUESTS, size))
    return [group for group in groups if solvable(guests_named(group))]


def _generated_id(guests: Group) -> str:
    """One bit for each guest, so that an id means the same party under any seed."""
    return f"g{sum(1 << seat for seat, name in enumerate(GUESTS) if name in guests)}"


def _refuse_twins(parties: Sequence[Party]) -> None:
    ids: set[str] = set()
    tables: dict[frozenset[str], Party] = {}
    for party in parties:
        if party.id in ids:
            raise BadInput(f"world.parties: the id {party.id!r} is taken. Choose another.")
        ids.add(party.id)
        twin = tables.setdefault(frozenset(party.guests), party)
        if twin is not party:
            raise BadInput(
                f"world.parties: {party.id!r} has the same guests as {twin.id!r} in {twin.split}. "
                f"Remove it, and run that one with split={twin.split} cases={twin.id}."
            )
