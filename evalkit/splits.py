"""Which cases are sat."""

from collections import Counter

from evalkit.case import SPLITS, Case, Split
from evalkit.errors import BadInput, unknown
from evalkit.world import World


def cases_of(world: World, split: Split | None) -> list[Case]:
    """A split's cases, or with no split those of a plain exam."""
    cases = world.cases(split) if split else world.default_cases()
    if not cases:
        raise BadInput(f"world={world.name} has no cases{f' in {split}' if split else ''}.")
    for name, times in Counter(case.id for case in cases).items():
        if times > 1:
            raise BadInput(f"{times} cases have the id {name!r}. Give each its own.")
    return cases


def select(world: World, split: Split | None, ids: list[str] | None) -> list[Case]:
    """The cases that `split=` and `cases=` ask for."""
    cases = cases_of(world, split)
    if ids is None:
        return cases
    if not ids:
        raise BadInput("cases is an empty list. Name a case, or leave it out to run them all.")
    by_id = {case.id: case for case in cases}
    for name in ids:
        if name not in by_id:
            for other in SPLITS if world.declares_splits else ():
                if any(case.id == name for case in cases_of(world, other)):
                    raise BadInput(f"The case {name!r} is in {other}. Add split={other}.")
            raise unknown("case", name, by_id)
    return [by_id[name] for name in dict.fromkeys(ids)]
