"""A plain exam's paper: the cases and instructions that the config asks for."""

from evalkit.core.case import fingerprint
from evalkit.evalsets import splits
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.store.records import Exam


class ExamPlan:
    def __init__(self, setup: RunContext) -> None:
        """Raises `BadInput` for a paper that could not be sat or graded."""
        settings = setup.settings
        self.cases = splits.select(setup.world, settings.split, settings.cases)
        setup.check_cases(self.cases)
        self.instructions = setup.instructions()
        self._split = settings.split or ("val" if setup.world.declares_splits else None)
        self._repeats = settings.repeats

    @property
    def identity(self) -> dict[str, object]:
        return {"cases": fingerprint(self.cases), "instruction": self.instructions}

    def announce(self, run: Run) -> Exam:
        return run.announce(
            "exam", self.cases, self.instructions, split=self._split, repeats=self._repeats
        )
