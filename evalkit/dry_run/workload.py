"""The attempts that a task would make, as it tells a dry run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from evalkit.adk.models.access import ModelAccess
from evalkit.core.case import Case
from evalkit.runner.context import RunContext
from evalkit.store.history import History
from evalkit.store.records import ExamRole, Instructions


@dataclass(frozen=True)
class Stage:
    """An exam, one side of a gate, or a loop's whole search."""

    role: ExamRole
    cases: Sequence[Case]
    """Those that the attempts are drawn from."""
    instructions: Instructions
    attempts: tuple[int, int] | None
    """The fewest and the most. `None` for a loop that does not say."""
    rewrites: tuple[int, int] = (0, 0)
    """Requests to the coach."""
    rewritten: bool = False
    """The instructions will be a coach's, which may well be longer than these."""
    fresh: bool = False
    """The reply cache is kept out of it."""
    models: ModelAccess | None = None
    """The agent's, where they are not the run's own."""
    exams: Sequence[str] = ()
    """The names of the exams that hold its attempts, where its role does not tell them."""
    regrades: bool = False
    """Its answers are stored ones, so neither the agent nor a simulated user is called."""

    @classmethod
    def of_exam(
        cls, context: RunContext, cases: Sequence[Case], instructions: Instructions, repeats: int
    ) -> Self:
        """A case that no judge can grade is never run."""
        gradable = [case for case in cases if not context.judge_set.skips(case)]
        return cls("main", gradable, instructions, (len(gradable) * repeats,) * 2)

    def left_after(self, history: History) -> Self:
        """Without the attempts that a resumed run holds already."""
        if self.attempts is None:
            return self
        done = sum(
            all(verdict.status != "error" for verdict in attempt.every_verdict.values())
            for exam in history.exams.values()
            if (exam.name in self.exams if self.exams else exam.role == self.role)
            for attempt in history.attempts(exam)
        )
        # A loop's search is over once its gate has begun.
        if self.role == "working" and history.main and not self.exams:
            return replace(self, attempts=(0, 0), rewrites=(0, 0))
        fewest, most = self.attempts
        return replace(self, attempts=(max(0, fewest - done), max(0, most - done)))
