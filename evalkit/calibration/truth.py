"""What judges are measured against. It sits as the audit, so reports show it beside them."""

from dataclasses import replace

from evalkit.calibration.labels import Labels
from evalkit.case import Case
from evalkit.judge import Judge, Skip
from evalkit.judging import Bench
from evalkit.models import sitting
from evalkit.setup import Setup
from evalkit.transcript import Transcript
from evalkit.verdict import Grade

TRUTH = "truth"


class Truth(Judge):
    """The user's labels, or else the world's checker."""

    name = TRUTH

    def __init__(self, setup: Setup, labels: Labels | None) -> None:
        super().__init__(self.Options(), setup.world, setup.models)
        self._labels = labels
        if labels is None and self.world.checker:
            self.threshold = self.world.checker.threshold

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        if self._labels is None:
            assert self.world.checker, "a world without one is refused before the run"
            return self.world.checker.grade(case, transcript)
        if grade := self._labels.get((case.id, sitting.current().repeat)):
            return grade
        raise Skip("It has no label.")


def with_truth(setup: Setup, labels: Labels | None) -> Setup:
    return replace(setup, bench=Bench(setup.bench.judges, [Truth(setup, labels)]))
