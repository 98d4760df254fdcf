"""The list of attempts: failures first, and no larger than a browser opens with ease."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from markupsafe import Markup

from evalkit.core.outline import Outline
from evalkit.core.verdict import Attempt
from evalkit.reports.html.attempt import AttemptView
from evalkit.reports.html.links import link_case
from evalkit.reports.html.markup import finished, load_macros
from evalkit.reports.html.tags import filter_key
from evalkit.store.history import History
from evalkit.store.records import Exam

MOST_LISTED = 10_000
MOST_DETAILED = 2_000
DETAIL_BUDGET = 20_000_000
"""In characters, over all attempts."""
PAGE = 50
"""Rows that show at first. The others cost a browser no layout until they are asked for."""

_ORDER = {"failed": 0, "error": 1, "passed": 2, "skipped": 3}


@dataclass
class Listing:
    rows: list[Markup] = field(default_factory=list)
    detailed: int = 0
    id_width: int = 0
    remarks: list[str] = field(default_factory=list)


def listing(
    history: History,
    exam: Exam,
    view: AttemptView,
    name_causes: Callable[[Attempt], Iterable[str]] = lambda _: (),
) -> Listing:
    """`name_causes` gives what the page's script knows an attempt's causes by."""
    longest = max(map(len, [*exam.cases, *exam.skipped]), default=0) + 4 * (exam.repeats > 1)
    found = Listing(id_width=min(longest + 1, 28))
    macros = load_macros("case.html")
    attempts = history.totals(exam).outlines
    ranked = sorted(attempts, key=_rank)
    spent = 0
    for n, attempt in enumerate(history.expand(exam, ranked[:MOST_LISTED])):
        detail = ""
        if n < MOST_DETAILED and spent < DETAIL_BUDGET:
            detail = view.render(attempt)
            spent += len(detail)
            found.detailed += 1
        row = macros.row(
            _title(exam, attempt.case.id, attempt.repeat),
            link_case(attempt.case.id, attempt.repeat),
            attempt.status,
            attempt.every_verdict,
            _gist(attempt),
            " ".join([*name_causes(attempt), *map(filter_key, attempt.case.tags)]),
            attempt.disputed,
            n >= PAGE,
            detail,
            attempt.case.critical,
            view.link_trace(attempt),
        )
        found.rows.append(finished(str(row)))
    skipped = exam.skipped_attempts
    for case_id, repeat in skipped[: MOST_LISTED - len(found.rows)]:
        why, later = "; ".join(exam.skipped[case_id]), len(found.rows) >= PAGE
        title, anchor = _title(exam, case_id, repeat), link_case(case_id, repeat)
        row = macros.row(title, anchor, "skipped", {}, why, "", False, later, "")
        found.rows.append(finished(str(row)))
    if found.detailed < len(attempts) or len(attempts) + len(skipped) > MOST_LISTED:
        found.remarks.append(
            f"To stay quick, this page opens {found.detailed:,} of {len(attempts):,} attempts in "
            f"full and lists {len(found.rows):,}, failures first. results.jsonl holds them all."
        )
    found.remarks += view.list_remarks()
    return found


def _title(exam: Exam, case_id: str, repeat: int) -> str:
    return f"{case_id} #{repeat + 1}" if exam.repeats > 1 else case_id


def _rank(attempt: Outline) -> tuple[int, bool, bool]:
    """Critical cases lead their status, but for the passes that the audit objects to."""
    status = attempt.status
    return _ORDER[status], status == "passed" and not attempt.disputed, not attempt.critical


def _gist(attempt: Attempt) -> str:
    """The first reason of the worst verdict."""
    verdicts = attempt.every_verdict.values()
    worst = (attempt.status,) if attempt.status != "passed" else ("failed", "error", "passed")
    reasons = (
        v.reasons[0] for status in worst for v in verdicts if v.status == status and v.reasons
    )
    reason = next(reasons, "")
    return reason if len(reason) <= 200 else f"{reason[:200]}…"
