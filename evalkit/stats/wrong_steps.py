"""An exam's failures, grouped by their first wrong step."""

from collections import Counter, defaultdict
from typing import Any

from evalkit.core.blame import Blame, find_blame
from evalkit.core.route import Team
from evalkit.core.verdict import Attempt

MOST_EXAMPLES = 3


class WrongSteps:
    """A tally that is given each attempt once, and keeps none."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self.attempts: Counter[Blame] = Counter()
        self.examples: dict[Blame, list[str]] = defaultdict(list)
        """The ids of each group's first cases."""

    def add(self, attempt: Attempt) -> None:
        if attempt.status == "failed":
            blame = find_blame(attempt, self.team)
            self.attempts[blame] += 1
            examples = self.examples[blame]
            if len(examples) < MOST_EXAMPLES and attempt.case.id not in examples:
                examples.append(attempt.case.id)

    def summarise(self) -> list[dict[str, Any]]:
        """The JSON report's `wrong_steps`, largest first."""
        return [
            blame.as_json() | {"attempts": n, "examples": list(self.examples[blame])}
            for blame, n in self.attempts.most_common()
        ]
