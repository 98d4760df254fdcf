"""Splits labelled answers into a half that the coach learns from and a half that it never sees."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.phrases import counted
from evalkit.core.case import Case
from evalkit.stats.copies import find_copies

FEWEST_CASES = 12
"""Half are held out, and a gain on fewer than six cases is too easily luck."""
FEWEST_OF_A_KIND = 2
"""Cases with a right answer, and with a wrong one: one for each half."""


@dataclass(frozen=True)
class LabelSplit:
    """A case is on one side, with all its repeats and its copies."""

    taught_on: list[str]
    held_out: list[str]

    @classmethod
    def deal(
        cls, labelled: Sequence[tuple[Case, bool]], seed: int, seen: Collection[str] = ()
    ) -> Self:
        """From each answer's case, and whether it is right. No judge's verdict has a say.

        The rubric was written from the cases in `seen`, so they can test no descendant of it.
        """
        copies = find_copies(case for case, _ in labelled)
        marks: dict[str, set[bool]] = defaultdict(set)
        for case, right in labelled:
            marks[copies.get(case.id, case.id)].add(right)
        used = {copies.get(name, name) for name in seen} & marks.keys()
        marks = {name: each for name, each in marks.items() if name not in used}
        _check_enough(list(marks.values()), len(used))
        # Dealt in turn from the wrong to the mixed to the right, so that each half has both kinds.
        order = sorted(marks, key=lambda c: (any(marks[c]) + all(marks[c]), digest([seed, c])))
        return cls.around([*used, *order[1::2]], labelled)

    @classmethod
    def around(cls, taught_on: Collection[str], labelled: Sequence[tuple[Case, bool]]) -> Self:
        """Holds out every case that is neither one of `taught_on` nor a copy of one."""
        copies = find_copies(case for case, _ in labelled)
        seen = {copies.get(name, name) for name in taught_on}
        sides = {case.id: copies.get(case.id, case.id) in seen for case, _ in labelled}
        return cls([c for c in sides if sides[c]], [c for c in sides if not sides[c]])


def _check_enough(marks: Sequence[set[bool]], used: int) -> None:
    right, wrong = (sum(kind in each for each in marks) for kind in (True, False))
    if len(marks) < FEWEST_CASES or min(right, wrong) < FEWEST_OF_A_KIND:
        spent = f" The rubric was written from {used} more, which cannot test it." if used else ""
        raise BadInput(
            f"Too few labels to teach the judge: {counted(len(marks), 'distinct case')}, "
            f"{right} with a right answer and {wrong} with a wrong one.{spent} It takes "
            f"{FEWEST_CASES} cases, and {FEWEST_OF_A_KIND} of each kind, since half are held out. "
            "Label more cases, or choose a run that has more."
        )
