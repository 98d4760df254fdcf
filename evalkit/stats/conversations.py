"""How long an exam's conversations were, and what they cost."""

from dataclasses import dataclass

from evalkit.core.usage import add_costs
from evalkit.core.verdict import Attempt


@dataclass
class Conversations:
    """The graded attempts at cases with a simulated user, or with several turns."""

    attempts: int = 0
    total_turns: int = 0
    total_cost: float | None = 0

    def add(self, attempt: Attempt) -> None:
        case, transcript = attempt.case, attempt.transcript
        if attempt.graded and (case.scenario or len(case.turns) > 1):
            self.attempts += 1
            self.total_turns += len(transcript.turns)
            self.total_cost = add_costs([self.total_cost, transcript.cost])

    def summarise(self) -> dict[str, float | None]:
        """The mean `turns`, and the mean `cost` of the agent's model calls. Empty with none."""
        if not self.attempts:
            return {}
        cost = None if self.total_cost is None else self.total_cost / self.attempts
        return {"attempts": self.attempts, "turns": self.total_turns / self.attempts, "cost": cost}
