"""What judges are measured against. It runs as the audit, so reports show it beside them."""

from evalkit.adk.models import attempt_context
from evalkit.adk.models.access import ModelAccess
from evalkit.core.case import Case
from evalkit.core.transcript import Transcript
from evalkit.core.verdict import Grade
from evalkit.evalsets.labels import Labels
from evalkit.parts.judge import Judge, Skip
from evalkit.parts.world import World

TRUTH = "truth"


class Truth(Judge):
    """The user's labels, or else the world's checker."""

    name = TRUTH

    def __init__(self, world: World, models: ModelAccess, labels: Labels | None) -> None:
        super().__init__(self.Options(), world, models)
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
