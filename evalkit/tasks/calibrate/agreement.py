"""How far one judge agrees with the truth, and with itself."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from evalkit.core.verdict import Attempt
from evalkit.stats.copies import Copies, find_copies
from evalkit.stats.summary import passing, wilson
from evalkit.tasks.calibrate.kappa import kappa
from evalkit.tasks.calibrate.record import Agreement, Confusion, Disagreement, Finding, Steadiness
from evalkit.tasks.calibrate.subjects import Subject
from evalkit.tasks.calibrate.truth import TRUTH

WORST_OF_A_KIND = 5

LeftOut = Literal["error", "skipped", "fault"]


def measure(
    subject: Subject, first: Sequence[Attempt], again: Sequence[Attempt], seed: int
) -> Agreement:
    """`again` holds the later gradings of the same answers."""
    label, copies = subject.label, find_copies(each.case for each in first)
    left_out: dict[LeftOut, int] = {"error": 0, "skipped": 0, "fault": 0}
    compared: list[Attempt] = []
    ratings: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
    for attempt in first:
        if why := find_exclusion(attempt, label):
            left_out[why] += 1
        else:
            compared.append(attempt)
            ratings[copies.get(attempt.case.id, attempt.case.id)].append(
                rate_attempt(attempt, label)
            )
    confusion = Confusion(**Counter(_cell(each, label) for each in compared))
    value, interval = kappa(ratings.values(), seed) or (None, None)
    return Agreement(
        mark=subject.mark,
        cases=len(ratings),
        folded=len({each.case.id for each in compared}) - len(ratings),
        confusion=confusion,
        left_out=left_out,
        kappa=value,
        interval=interval,
        finding=_finding(confusion, value, interval),
        steadiness=_steadiness([*first, *again], label, copies),
        disagreements=_worst(compared, label),
    )


def find_exclusion(attempt: Attempt, label: str) -> LeftOut | None:
    if label not in attempt.verdicts:  # judge=auto did not give the case this judge
        return "skipped"
    statuses = {attempt.verdicts[label].status, attempt.audit[TRUTH].status}
    if "error" in statuses:
        return "error"
    if "skipped" in statuses:
        return "skipped"
    # An attempt that broke down fails unread, which would count as agreement for nothing.
    return "fault" if attempt.transcript.fault else None


def rate_attempt(attempt: Attempt, label: str) -> tuple[bool, bool]:
    """Whether the truth passed it, and whether the judge did."""
    return attempt.audit[TRUTH].status == "passed", attempt.verdicts[label].status == "passed"


def _cell(attempt: Attempt, label: str) -> str:
    right, passed = rate_attempt(attempt, label)
    return f"{'right' if right else 'wrong'}_{'passed' if passed else 'failed'}"


def _finding(table: Confusion, value: float | None, interval: Sequence[float] | None) -> Finding:
    both = table.right_passed + table.right_failed and table.wrong_passed + table.wrong_failed
    if value is None or interval is None or not both:
        return "unknown"
    if value <= 0:
        return "chance"
    return "above_chance" if interval[0] > 0 else "unproven"


def _steadiness(attempts: Sequence[Attempt], label: str, copies: Copies) -> Steadiness | None:
    said: dict[tuple[str, int], list[float]] = defaultdict(list)
    for attempt in (each for each in attempts if label in each.verdicts):
        if not attempt.transcript.fault and (mark := passing(attempt.verdicts[label])) is not None:
            said[attempt.case.id, attempt.repeat].append(mark)
    changed: dict[str, list[bool]] = defaultdict(list)
    for (case, _), marks in said.items():
        if len(marks) > 1:
            changed[copies.get(case, case)].append(len(set(marks)) > 1)
    rates = [fmean(each) for each in changed.values()]
    if (interval := wilson(sum(rates), len(rates))) is None:
        return None
    return Steadiness(
        answers=sum(map(len, changed.values())),
        changed=sum(map(sum, changed.values())),
        rate=fmean(rates),
        interval=interval,
    )


def _worst(attempts: Sequence[Attempt], label: str) -> list[Disagreement]:
    """The widest gaps in score, of each kind, so that the commoner kind cannot hide the other."""

    def gap(attempt: Attempt) -> float:
        return abs((attempt.verdicts[label].score or 0) - (attempt.audit[TRUTH].score or 0))

    found: dict[tuple[str, str], Disagreement] = {}
    taken = Counter[str]()
    for attempt in sorted(attempts, key=gap, reverse=True):
        right, passed = rate_attempt(attempt, label)
        kind: Literal["right_failed", "wrong_passed"] = "right_failed" if right else "wrong_passed"
        if right == passed or taken[kind] == WORST_OF_A_KIND or (attempt.case.id, kind) in found:
            continue
        taken[kind] += 1
        found[attempt.case.id, kind] = Disagreement(
            id=attempt.case.id,
            repeat=attempt.repeat,
            kind=kind,
            score=attempt.verdicts[label].score or 0,
            response=attempt.transcript.response,
            reasons=attempt.verdicts[label].reasons,
            truth_reasons=attempt.audit[TRUTH].reasons,
        )
    return list(found.values())
