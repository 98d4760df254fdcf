"""A plain exam: the cases and instructions that the config asks for."""

from dataclasses import dataclass

from evalkit.core.case import Case, fingerprint
from evalkit.runner.exam import Run
from evalkit.store.records import Exam, Instructions


@dataclass(frozen=True)
class ExamPlan:
    cases: list[Case]
    instructions: Instructions
    split: str | None
    repeats: int

    @property
    def identity(self) -> dict[str, object]:
        return {"cases": fingerprint(self.cases), "instruction": self.instructions}

    def announce(self, run: Run) -> Exam:
        return run.announce(
            "exam", self.cases, self.instructions, split=self.split, repeats=self.repeats
        )
