"""Which cases a gate's decision rests on, for `task=install` to check."""

from functools import partial
from typing import ClassVar, Self

from evalkit._util.digest import digest
from evalkit.core.case import Case
from evalkit.evalsets import splits
from evalkit.gate.outside import find_outside, is_binding
from evalkit.parts.world import World
from evalkit.store.records import NoteData


class GatedCases(NoteData):
    topic = "gated_cases"
    key: ClassVar[str] = "at the gate"
    """With a key, the note stays out of the reports."""

    digests: list[str]
    guards_changes: bool

    @classmethod
    def of(cls, world: World, *, guards_changes: bool) -> Self:
        cases = _list_cases(world, guards_changes=guards_changes)
        return cls(digests=list(map(_digest, cases)), guards_changes=guards_changes)

    def list_new(self, world: World) -> list[str]:
        """The ids of the cases that a gate would run today, and that this one did not have."""
        known, cases = set(self.digests), _list_cases(world, guards_changes=self.guards_changes)
        return [case.id for case in cases if _digest(case) not in known]


def _list_cases(world: World, *, guards_changes: bool) -> list[Case]:
    test = splits.cases_of(world, "test")
    outside = find_outside(world, test, partial(is_binding, guards_changes=guards_changes))
    return [*test, *(each.case for each in outside.values())]


def _digest(case: Case) -> str:
    return digest([case.grading_key, case.critical])
