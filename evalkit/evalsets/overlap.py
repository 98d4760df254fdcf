"""Finds the cases that two splits share, and by which one would give the other away."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit.core.case import Case, Split, Turn, drop_recorded
from evalkit.parts.judge import Skip
from evalkit.parts.world import World

Splits = Mapping[Split, Sequence[Case]]


class Overlap(NamedTuple):
    """The case `repeat` of a later split duplicates the case `original` of an earlier one."""

    original: str
    earlier: Split
    repeat: str
    later: Split


def find_overlaps(
    splits: Splits, keys: Callable[[Case], Sequence[str]] = lambda case: (case.id, case.question)
) -> Iterator[Overlap]:
    """Two cases are duplicates if they have any of their `keys` in common."""
    keyed = {split: [(case.id, keys(case)) for case in splits[split]] for split in splits}
    for earlier, later in combinations(keyed, 2):
        seen = {key: name for name, own in reversed(keyed[earlier]) for key in own}
        for name, own in keyed[later]:
            if shared := [key for key in own if key in seen]:
                yield Overlap(seen[shared[0]], earlier, name, later)


def check_apart(splits: Splits) -> None:
    """Raises `BadInput` if two splits share an id or a question."""
    for original, earlier, repeat, later in find_overlaps(splits):
        problem = (
            f"the id {repeat!r} is in both {earlier} and {later}. Remove or rename one."
            if original == repeat
            else f"{original!r} in {earlier} and {repeat!r} in {later} ask the same thing. "
            "Remove one."
        )
        raise BadInput(f"The splits overlap: {problem}")


def find_leaks(world: World, extra: Sequence[Case], held_out: Splits) -> dict[str, Split]:
    """The id of each extra training case that duplicates a held-out one, with that one's split."""
    from evalkit._util.pii.replace import masked  # compiles patterns that few commands need

    # Only facts that the world can tell from the words say what was asked. Others, such as "no
    # money is sent", say what is expected, and unrelated cases share them.
    held = (case for cases in held_out.values() for case in cases)
    telling = {key for case in held for key in _recognised_facts(world, case)}

    def keys(case: Case) -> list[str]:
        fields = {"turns", "state", "scenario", "events"}
        given = drop_recorded(case).model_dump(mode="json", include=fields)
        question = Case(id=case.id, **masked(given)).question  # whoever's address is in it
        facts = case.facts | _recognised_facts(world, case)
        subject = {key: _unordered(facts[key]) for key in telling & facts.keys()}
        return [question, case.question, *([digest(subject)] if subject else [])]

    found = find_overlaps({**held_out, "train": extra}, keys)
    return {each.repeat: each.earlier for each in found if each.later == "train"}


def _recognised_facts(world: World, case: Case) -> dict[str, object]:
    turns = [Turn(user=turn.user, parts=turn.parts) for turn in case.turns]
    try:
        return world.recognise(Case(id=case.id, turns=turns, state=case.state)).facts
    except Skip:
        return {}


def _unordered(fact: object) -> object:
    if isinstance(fact, list):
        return sorted(json.dumps(each, sort_keys=True) for each in fact)
    return fact
