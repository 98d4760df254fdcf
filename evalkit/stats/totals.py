"""All that reports say of an exam as a whole, from one pass over its attempts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from evalkit._util.adk_private import FRAMEWORK_CALLS
from evalkit._util.errors import ErrorKind
from evalkit.core.error_kinds import list_kinds
from evalkit.core.route import Team
from evalkit.core.transcript import Stubbed
from evalkit.core.usage import add_costs
from evalkit.core.verdict import Attempt
from evalkit.stats.coverage import Coverage, Roster
from evalkit.stats.figures import error_causes
from evalkit.stats.latency import summarise_latency
from evalkit.stats.outline import Outline
from evalkit.stats.summary import summarise_outlines
from evalkit.stats.tags import summarise_tags
from evalkit.stats.wrong_steps import WrongSteps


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


class Totals:
    """It keeps no attempt. `skipped` counts those never made, as every judge skips their case."""

    def __init__(
        self,
        attempts: Iterable[Attempt],
        skipped: int = 0,
        roster: Roster | None = None,
        team: Team | None = None,
    ) -> None:
        self.outlines: list[Outline] = []
        self.contents: dict[str, str] = {}
        """`Case.grading_key` of each case that has a verdict, by its id."""
        self.questions: dict[str, str] = {}
        """`Case.question` of every case, by its id."""
        self.sources: Counter[Stubbed | None] = Counter()
        """What answered the tool calls. `None` is the tool itself."""
        self.conversations = Conversations()
        self.coverage = Coverage(roster)
        self.wrong_steps = WrongSteps(team or Team())
        self.crash_types: set[str] = set()
        self.error_causes: Counter[str] = Counter()
        self.error_kinds: set[ErrorKind | None] = set()
        self.latency = summarise_latency(self._add(each).transcript for each in attempts)
        self.summary = summarise_outlines(self.outlines)
        self.summary.counts["skipped"] += skipped
        self.tags = summarise_tags(self.outlines)
        failures = (each.case for each in self.outlines if each.is_critical_failure)
        self.critical_failures = list(dict.fromkeys(failures))

    def _add(self, attempt: Attempt) -> Attempt:
        case, outline = attempt.case, Outline.of(attempt)
        self.outlines.append(outline)
        self.conversations.add(attempt)
        self.coverage.add(attempt.transcript)
        self.wrong_steps.add(attempt)
        if case.id not in self.questions:
            self.questions[case.id] = case.question
        if attempt.graded:
            self.contents[case.id] = outline.grading_key or case.grading_key
        calls, crash = attempt.transcript.tool_calls, attempt.transcript.crash
        self.sources.update(call.stubbed for call in calls if call.name not in FRAMEWORK_CALLS)
        if crash:
            self.crash_types.add(crash.type)
        if kinds := list_kinds(attempt.every_verdict.values()):
            self.error_kinds |= kinds
            self.error_causes.update(error_causes([attempt]))
        return attempt
