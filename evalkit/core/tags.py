"""Results by the labels that cases carry: their tags, and `critical`."""

from collections import defaultdict
from collections.abc import Iterable

from pydantic import BaseModel

from evalkit.core.case import Case
from evalkit.core.stats import summarise
from evalkit.core.verdict import Attempt, Status


class TagSummary(BaseModel):
    counts: dict[Status, int]
    graded_cases: int
    pass_rate: float | None
    interval: tuple[float, float] | None


def list_tags(cases: Iterable[Case]) -> dict[str, str]:
    """Each tag's first spelling, by its lower case: to a spreadsheet, Billing is billing."""
    spellings: dict[str, str] = {}
    for case in cases:
        for tag in case.tags:
            spellings.setdefault(tag.casefold(), tag)
    return dict(sorted(spellings.items()))


def summarise_tags(attempts: Iterable[Attempt]) -> dict[str, TagSummary]:
    """The lowest pass rate first. A case counts under each of its tags."""
    tagged = [each for each in attempts if each.case.tags]
    groups = defaultdict(list)
    for attempt in tagged:
        for key in {tag.casefold() for tag in attempt.case.tags}:
            groups[key].append(attempt)
    summaries = {
        tag: TagSummary.model_validate(summarise(groups[key]), from_attributes=True)
        for key, tag in list_tags(each.case for each in tagged).items()
    }
    return dict(sorted(summaries.items(), key=lambda row: _rank(row[1])))


def is_critical_failure(attempt: Attempt) -> bool:
    return attempt.case.critical and attempt.status == "failed"


def list_critical_failures(attempts: Iterable[Attempt]) -> list[str]:
    """The ids of the critical cases that failed, in any of their repeats."""
    return list(dict.fromkeys(each.case.id for each in attempts if is_critical_failure(each)))


def _rank(summary: TagSummary) -> tuple[bool, float]:
    return summary.pass_rate is None, summary.pass_rate or 0
