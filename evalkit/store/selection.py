"""That a run holds only part of an exam. It is the `selection` section of the JSON report."""

from evalkit._util.phrases import counted
from evalkit.store.records import NoteData

FAILED_ONLY = "failed cases only"


class Selection(NoteData):
    topic = "selection"

    cases: int
    of: int
    """How many cases the whole exam has."""
    tags: list[str] | None = None
    failed_in: str | None = None
    """The name of the folder of the run in which the cases failed."""

    def describe(self) -> str:
        how = [f"are tagged {' or '.join(self.tags)}"] if self.tags else []
        how += [f"failed in {self.failed_in}"] if self.failed_in else []
        return (
            f"This run has {self.cases:,} of {counted(self.of, 'case')}: those that "
            f"{' and '.join(how)}. Its pass rate is not the whole exam's."
        )
