"""Results by the labels that cases carry: their tags, and `critical`."""

from collections import defaultdict
from collections.abc import Iterable

from pydantic import BaseModel

from evalkit.core.case import Case
from evalkit.core.verdict import Attempt, Status
from evalkit.stats.outline import Outline
from evalkit.stats.summary import summarise_outlines


class TagSummary(BaseModel):
    counts: dict[Status, int]
    graded_cases: int
    pass_rate: float | None
    interval: tuple[float, float] | None


def list_tags(cases: Iterable[Case | Outline]) -> dict[str, str]:
    """Each tag's first spelling, by its lower case: to a spreadsheet, Billing is billing."""
    spellings: dict[str, str] = {}
    for case in cases:
        for tag in case.tags:
            spellings.setdefault(tag.casefold(), tag)
    return dict(sorted(spellings.items()))


def summarise_tags(attempts: Iterable[Outline]) -> dict[str, TagSummary]:
    """The lowest pass rate first. A case counts under each of its tags."""
    tagged = [each for each in attempts if each.tags]
    groups = defaultdict(list)
    for attempt in tagged:
        for key in {tag.casefold() for tag in attempt.tags}:
            groups[key].append(attempt)
    summaries = {
        tag: TagSummary.model_validate(summarise_outlines(groups[key]), from_attributes=True)
        for key, tag in list_tags(tagged).items()
    }
    return dict(sorted(summaries.items(), key=lambda row: _rank(row[1])))


def is_critical_failure(attempt: Attempt) -> bool:
    return attempt.case.critical and attempt.status == "failed"


def _rank(summary: TagSummary) -> tuple[bool, float]:
    return summary.pass_rate is None, summary.pass_rate or 0
