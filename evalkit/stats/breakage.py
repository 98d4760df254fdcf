"""What must never pass for noise, however few cases show it."""

from collections.abc import Sequence

from pydantic import BaseModel

from evalkit.core.verdict import Attempt
from evalkit.stats.summary import case_means, passing


class NewCrash(BaseModel):
    """A kind of crash that the baseline never showed."""

    type: str
    site: str
    cases: list[str]


def find_broken_critical(before: Sequence[Attempt], after: Sequence[Attempt]) -> list[str]:
    """The critical cases that pass less often than they did, or that fail in a new way.

    Only a failure before excuses one after: an attempt with no verdict may have been a pass.
    """
    critical = {each.case.id for each in (*before, *after) if each.case.critical}
    before, after = ([a for a in side if a.case.id in critical] for side in (before, after))
    old = case_means(before, lambda attempt: attempt.status != "failed")
    new, worse = case_means(after, passing), _find_new_failures(before, after)
    return [case for case, rate in new.items() if rate < old.get(case, 1) or case in worse]


def _find_new_failures(before: Sequence[Attempt], after: Sequence[Attempt]) -> set[str]:
    """The cases that fail a judge, or do a harm, as they did not before."""
    known = {
        (attempt.case.id, fault)
        for attempt in before
        for judge, verdict in attempt.verdicts.items()
        if verdict.status == "failed"
        for fault in (judge, *verdict.reasons)
    }
    # Sides that other judges graded, as a comparison may have, say nothing of one another.
    judged = {(each.case.id, judge) for each in before for judge in each.verdicts}
    return {
        attempt.case.id
        for attempt in after
        for judge, verdict in attempt.verdicts.items()
        if verdict.status == "failed" and (attempt.case.id, judge) in judged
        if any((attempt.case.id, each) not in known for each in (judge, *verdict.details.harms))
    }


def find_new_crashes(before: Sequence[Attempt], after: Sequence[Attempt]) -> list[NewCrash]:
    old = [each.transcript for each in before if each.transcript.fault]
    known = {(each.crash.type, each.crash.site) for each in old if each.crash}
    # A run stored before crashes had a site tells their type alone, in words.
    told = {str(each.fault).partition(":")[0] for each in old if not each.crash}
    found: dict[tuple[str, str], dict[str, None]] = {}
    for attempt in after:
        if attempt.transcript.fault and (crash := attempt.transcript.crash):
            found.setdefault((crash.type, crash.site), {})[attempt.case.id] = None
    return [
        NewCrash(type=kind, site=site, cases=list(cases))
        for (kind, site), cases in found.items()
        if (kind, site) not in known and f"The agent raised {kind}" not in told
    ]
