"""The order of the gate's attempts, in which nothing that changes with time favours a side."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from evalkit.core.case import Case
from evalkit.stats.copies import find_copies

Side = Literal["baseline", "candidate"]

_ORDERS: list[tuple[Side, Side]] = [("baseline", "candidate"), ("candidate", "baseline")]


class Step(NamedTuple):
    """One attempt to make."""

    case: Case
    repeat: int
    side: Side


def order_steps(cases: Sequence[Case], repeats: int, seed: int) -> list[list[Step]]:
    """The steps of each distinct case, with its copies and repeats, in a random order of cases.

    The two sides of an attempt follow one another, and a coin says which goes first.
    """
    chance, copies = random.Random(seed), find_copies(cases)
    groups: dict[str, list[Step]] = defaultdict(list)
    for case in sorted(cases, key=lambda case: case.id):
        groups[copies.get(case.id, case.id)] += [
            Step(case, repeat, side) for repeat in range(repeats) for side in chance.choice(_ORDERS)
        ]
    return chance.sample(list(groups.values()), len(groups))
