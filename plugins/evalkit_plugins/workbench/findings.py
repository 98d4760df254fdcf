"""An exam's attempts, sorted by what a person would do about them."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Self

from evalkit._util.digest import digest
from evalkit.core.blame import Blame, find_blame
from evalkit.core.verdict import Attempt
from evalkit.stats.figures import error_causes
from evalkit.store.history import History
from evalkit_plugins.workbench.curating.stubs import find_missing

MOST_ERRORS = 10
"""Of those with a group of their own. Some messages differ on every attempt."""

_UNCLEAR = "Not traced to one step"


@dataclass
class Group:
    title: str
    blame: Blame | None = None
    unstubbed: str = ""
    """The tool at whose call they ended."""
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def key(self) -> str:
        return digest([self.title, self.blame and self.blame.agent])


@dataclass(frozen=True)
class Findings:
    cases: Counter[str]
    """By status. A case has failed if one of its attempts has, and passed only if all have."""
    failures: dict[str, list[Group]]
    """By the agent at fault, the most first. Last, with no name, those where that is not known."""
    errors: list[Group]
    disputed: Group
    passes: Group

    @classmethod
    def of(cls, history: History) -> Self:
        """Worked out once for a run, since finding the blame takes the longest."""
        if cls.__name__ not in history.derived:
            history.derived[cls.__name__] = cls._sort(history)
        found: Self = history.derived[cls.__name__]
        return found

    def find_group(self, key: str) -> Group | None:
        failures = (group for groups in self.failures.values() for group in groups)
        groups = (*failures, *self.errors, self.disputed, self.passes)
        return next((group for group in groups if group.key == key), None)

    @classmethod
    def _sort(cls, history: History) -> Self:
        exam = history.main
        assert exam
        team = history.totals(exam).wrong_steps.team
        failures: dict[Blame, Group] = {}
        errors: dict[str, Group] = {}
        disputed, passes = Group("Passed, but an audit judge objects"), Group("Passed")
        statuses: dict[str, list[str]] = defaultdict(list)
        for attempt in history.stream(exam):
            statuses[attempt.case.id].append(attempt.status)
            if attempt.status == "failed":
                blame = find_blame(attempt, team)
                title = _UNCLEAR if blame.step == "unknown" else blame.describe()
                failures.setdefault(blame, Group(title, blame)).attempts.append(attempt)
            elif attempt.status == "passed":
                objects = any(each.status == "failed" for each in attempt.audit.values())
                (disputed if objects else passes).attempts.append(attempt)
            elif attempt.status == "error":
                group = _name_error(attempt)
                if group.title not in errors and not group.unstubbed and len(errors) >= MOST_ERRORS:
                    group = Group("Other errors")
                errors.setdefault(group.title, group).attempts.append(attempt)
        cases = Counter(_sum_up(each, exam.repeats) for each in statuses.values())
        return cls(cases, _by_agent(failures), sorted(errors.values(), key=_rank), disputed, passes)


def _name_error(attempt: Attempt) -> Group:
    if missing := find_missing(attempt.transcript):
        return Group(f"No stub answers a call of {missing[0]}", unstubbed=missing[0])
    return Group(next(iter(error_causes([attempt])), "A judge gave no verdict"))


def _sum_up(statuses: list[str], repeats: int) -> str:
    if "failed" in statuses:
        return "failed"
    return "passed" if statuses.count("passed") == repeats else "undecided"


def _by_agent(failures: dict[Blame, Group]) -> dict[str, list[Group]]:
    found: dict[str, list[Group]] = defaultdict(list)
    for blame, group in sorted(failures.items(), key=lambda each: _rank(each[1])):
        group.attempts.sort(key=lambda attempt: not attempt.case.critical)
        found[blame.agent].append(group)
    ranked = sorted(found, key=lambda agent: (not agent, sum(map(_rank, found[agent]))))
    return {agent: found[agent] for agent in ranked}


def _rank(group: Group) -> int:
    return -len(group.attempts)
