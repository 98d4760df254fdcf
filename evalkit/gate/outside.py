"""The cases outside `test` that the gate runs: those that are critical, or can show harm.

They are no evidence of a gain. But each states a rule of its own, which `test` may not have.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from evalkit._util.errors import BadInput
from evalkit.core.case import Case, Split
from evalkit.evalsets import splits
from evalkit.parts.world import World


class Outside(NamedTuple):
    case: Case
    split: Split | None
    """`None` for a case that only a plain exam runs."""


def is_binding(case: Case, *, guards_changes: bool) -> bool:
    """To say what must change in a backend is to forbid every other change."""
    states_changes = case.changes is not None or case.expected_calls is not None
    return case.critical or bool(case.forbidden) or (guards_changes and states_changes)


def find_outside(
    world: World, test: Sequence[Case], wanted: Callable[[Case], bool]
) -> dict[str, Outside]:
    """By their ids, with the split added where a world uses one id in several."""
    found = [
        Outside(case, split)
        for split in splits.available(world, ("train", "val"))
        for case in splits.cases_of(world, split)
    ]
    times = Counter(case.id for case in (*test, *(each.case for each in found)))
    with suppress(BadInput):  # as where they are those of a split that the world lacks
        found += [Outside(case, None) for case in world.default_cases() if case.id not in times]
    return {
        f"{case.id} ({split})" if times[case.id] > 1 else case.id: Outside(case, split)
        for case, split in found
        if wanted(case)
    }
