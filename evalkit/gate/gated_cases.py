"""Which cases a gate's decision rests on, for `task=install` to check."""

from typing import ClassVar, Self

from evalkit._util.digest import digest
from evalkit.core.case import Case
from evalkit.evalsets import splits
from evalkit.gate.outside import find_outside
from evalkit.parts.world import World
from evalkit.store.records import NoteData


class GatedCases(NoteData):
    topic = "gated_cases"
    key: ClassVar[str] = "at the gate"
    """With a key, the note stays out of the reports."""

    digests: list[str]

    @classmethod
    def of(cls, world: World) -> Self:
        return cls(digests=list(map(_digest, _list_cases(world))))

    def list_new(self, world: World) -> list[str]:
        """The ids of the cases that a gate would run today, and that this one did not have."""
        known = set(self.digests)
        return [case.id for case in _list_cases(world) if _digest(case) not in known]


def _list_cases(world: World) -> list[Case]:
    test = splits.cases_of(world, "test")
    return [*test, *(each.case for each in find_outside(world, test).values())]


def _digest(case: Case) -> str:
    return digest([case.grading_key, case.critical])
