"""What judges are measured against. It sits as the audit, so reports show it beside them."""

from dataclasses import replace

from evalkit.adk.models import attempt_context
from evalkit.core.case import Case
from evalkit.core.judge import Judge, Skip
from evalkit.core.transcript import Transcript
from evalkit.core.verdict import Grade
from evalkit.evalsets.labels import Labels
from evalkit.runner.context import RunContext
from evalkit.runner.judging import JudgeSet

TRUTH = "truth"


class Truth(Judge):
    """The user's labels, or else the world's checker."""

    name = TRUTH

    def __init__(self, setup: RunContext, labels: Labels | None) -> None:
        super().__init__(self.Options(), setup.world, setup.models)
        self._labels = labels
        if labels is None and self.world.checker:
            self.threshold = self.world.checker.threshold

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        if self._labels is None:
            assert self.world.checker, "a world without one is refused before the run"
            return self.world.checker.grade(case, transcript)
        if grade := self._labels.get((case.id, attempt_context.current().repeat)):
            return grade
        raise Skip("It has no label.")


def with_truth(setup: RunContext, labels: Labels | None) -> RunContext:
    return replace(setup, judge_set=JudgeSet(setup.judge_set.judges, [Truth(setup, labels)]))
