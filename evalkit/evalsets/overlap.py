"""Tells which further training cases would give away a case that is held out."""

import json
from collections.abc import Mapping, Sequence

from evalkit._util.digest import digest
from evalkit._util.pii.replace import masked
from evalkit.core.case import Case, Split, Turn
from evalkit.core.judge import Skip
from evalkit.core.world import World


def overlap(
    world: World, extra: Sequence[Case], held_out: Mapping[Split, Sequence[Case]]
) -> dict[str, Split]:
    """The id of each extra case that duplicates a held-out one, with that one's split."""
    held = [(split, case, _heard(world, case)) for split in held_out for case in held_out[split]]
    # Only facts that the world can tell from the words say what was asked. Others, such as "no
    # money is sent", say what is expected, and unrelated cases share them.
    telling = sorted({key for _, _, facts in held for key in facts})

    def marks(case: Case, heard: Mapping[str, object]) -> list[str]:
        facts = {**case.facts, **heard}
        subject = {key: _unordered(facts[key]) for key in telling if key in facts}
        return [_question(case), *([digest(subject)] if subject else [])]

    taken = {mark: split for split, case, heard in held for mark in marks(case, heard)}
    return {
        case.id: taken[mark]
        for case in extra
        for mark in marks(case, _heard(world, case))
        if mark in taken
    }


def _heard(world: World, case: Case) -> dict[str, object]:
    turns = [Turn(user=turn.user, parts=turn.parts) for turn in case.turns]
    try:
        return world.recognise(Case(id=case.id, turns=turns, state=case.state)).facts
    except Skip:
        return {}


def _question(case: Case) -> str:
    """The question, whoever's address or account is in it."""
    given = case.model_dump(mode="json", include={"turns", "state", "scenario", "events"})
    return Case(id=case.id, **masked(given)).question


def _unordered(fact: object) -> object:
    if isinstance(fact, list):
        return sorted(json.dumps(each, sort_keys=True) for each in fact)
    return fact
