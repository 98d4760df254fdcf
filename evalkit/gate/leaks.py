"""Which test cases are no evidence, because the candidate may have learnt them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.redaction import redact_model
from evalkit.core.case import Case, drop_recorded
from evalkit.evalsets import splits
from evalkit.evalsets.overlap import find_overlaps
from evalkit.evalsets.pinning import find_edited
from evalkit.gate.quotes import find_quoted
from evalkit.gate.record import Leak
from evalkit.parts.world import World
from evalkit.store.folder import RunFolder
from evalkit.store.split_record import read_records


class LeakCheck:
    def __init__(self, world: World, test: Sequence[Case], *, uses_recorded: bool) -> None:
        """Raises `BadInput` if a test case asks what one of another split does."""
        names = splits.available(world, ("train", "val"))
        unsealed = {split: splits.cases_of(world, split) for split in names}
        for each in find_overlaps({**unsealed, "test": test}, lambda case: [case.question]):
            if each.later == "test":
                raise BadInput(
                    f"The splits overlap: {each.original!r} in {each.earlier} and {each.repeat!r} "
                    "in test ask the same thing, so the test split is not sealed. Remove one."
                )
        self._test, self._uses_recorded = test, uses_recorded
        others = [case for cases in unsealed.values() for case in cases]
        self._unsealed, self._every = list(map(self.as_given, others)), [*others, *test]

    def as_given(self, case: Case) -> Case:
        """Recorded responses that the agent never gets do not make another question."""
        return case if self._uses_recorded else drop_recorded(case)

    def find_leaks(
        self, folder: RunFolder, runs_dir: Path, old: Iterable[str], new: Iterable[str]
    ) -> dict[str, Leak]:
        """By the case's id. `old` are the baseline's texts, and `new` the candidate's."""
        given = list(map(self.as_given, self._test))
        found = find_quoted(given, self._unsealed, old, new)
        trained = {case.question for case in self._unsealed}
        trained |= _list_trained(folder, runs_dir, self._every)
        for case in self._test:
            forms = (case, self.as_given(case), redact_model(case))
            if any(each.question in trained for each in forms):
                found[case.id] = "trained"
        return found


def _list_trained(own: RunFolder, runs_dir: Path, cases: Sequence[Case]) -> set[str]:
    """The questions that loops have learnt from, also as `cases` put them after an edit."""
    found: set[str] = set()
    for record in read_records(runs_dir):
        # The simulator's loops teach a real model nothing.
        if record.loop and record.simulated == own.manifest.simulated:
            found |= {member.question for member in record.used} | find_edited(record, cases)
    return found
