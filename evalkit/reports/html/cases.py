"""The list of attempts: failures first, and no larger than a browser opens with ease."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, starmap

from markupsafe import Markup

from evalkit._util.digest import digest
from evalkit.core.verdict import Attempt
from evalkit.reports.html.attempt import AttemptView
from evalkit.reports.html.markup import finished, link_case, load_macros, render
from evalkit.stats.outline import Outline
from evalkit.stats.tags import TagSummary
from evalkit.store.history import History
from evalkit.store.records import Exam

MOST_LISTED = 10_000
MOST_DETAILED = 2_000
DETAIL_BUDGET = 20_000_000
"""In characters, over all attempts."""
PAGE = 50
"""Rows that show at first. The others cost a browser no layout until they are asked for."""

_ORDER = {"failed": 0, "error": 1, "passed": 2, "skipped": 3}

MOST_TAGS = 200


@dataclass
class Listing:
    rows: Iterable[Markup] = ()
    """To be read once. Those without detail are made only then, so that they take no memory."""
    count: int = 0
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
    macros = load_macros("case.html")
    attempts = history.totals(exam).outlines
    skipped = exam.skipped_attempts
    listed = min(len(attempts) + len(skipped), MOST_LISTED)
    ranked = enumerate(history.expand(exam, sorted(attempts, key=_rank)[:listed]))

    def render_row(n: int, attempt: Attempt, detail: str = "") -> Markup:
        row = macros.row(
            write_title(exam, attempt.case.id, attempt.repeat),
            link_case(attempt.case.id, attempt.repeat),
            attempt.status,
            attempt.every_verdict,
            write_gist(attempt),
            " ".join([*name_causes(attempt), *map(filter_key, attempt.case.tags)]),
            attempt.disputed,
            n >= PAGE,
            detail,
            attempt.case.critical,
            view.link_trace(attempt),
        )
        return finished(str(row))

    def render_skipped(n: int, case_id: str, repeat: int) -> Markup:
        title, anchor = write_title(exam, case_id, repeat), link_case(case_id, repeat)
        why = "; ".join(exam.skipped[case_id])
        return finished(
            str(macros.row(title, anchor, "skipped", {}, why, "", False, n >= PAGE, ""))
        )

    detailed, spent = [], 0
    for n, attempt in islice(ranked, MOST_DETAILED):
        detailed.append(render_row(n, attempt, detail := view.render(attempt)))
        if (spent := spent + len(detail)) >= DETAIL_BUDGET:
            break
    rows = chain(
        detailed,
        starmap(render_row, ranked),
        (
            render_skipped(n, *each)
            for n, each in zip(range(len(attempts), listed), skipped, strict=False)
        ),
    )
    found = Listing(rows, listed, id_width=min(longest + 1, 28))
    if len(detailed) < len(attempts) or len(attempts) + len(skipped) > listed:
        found.remarks.append(
            f"To stay quick, this page opens {len(detailed):,} of {len(attempts):,} attempts in "
            f"full and lists {listed:,}, failures first. results.jsonl holds them all."
        )
    found.remarks += view.list_remarks()
    return found


def render_critical(failures: Sequence[str]) -> Markup:
    return render("critical.html", failures=failures) if failures else Markup()


def render_tags(summaries: Mapping[str, TagSummary]) -> Markup:
    if not (tags := list(summaries.items())):
        return Markup()
    more = len(tags) > MOST_TAGS
    return render("tags.html", tags=tags[:MOST_TAGS], more_tags=more, filter_key=filter_key)


def filter_key(tag: str) -> str:
    """What the page's script knows a tag by, since a tag may hold spaces or be called "failed"."""
    return f"tag-{digest(tag.casefold())}"


def write_title(exam: Exam, case_id: str, repeat: int) -> str:
    return f"{case_id} #{repeat + 1}" if exam.repeats > 1 else case_id


def _rank(attempt: Outline) -> tuple[int, bool, bool]:
    """Critical cases lead their status, but for the passes that the audit objects to."""
    status = attempt.status
    return _ORDER[status], status == "passed" and not attempt.disputed, not attempt.critical


def write_gist(attempt: Attempt) -> str:
    """The first reason of the worst verdict."""
    verdicts = attempt.every_verdict.values()
    worst = (attempt.status,) if attempt.status != "passed" else ("failed", "error", "passed")
    reasons = (
        v.reasons[0] for status in worst for v in verdicts if v.status == status and v.reasons
    )
    reason = next(reasons, "")
    return reason if len(reason) <= 200 else f"{reason[:200]}…"
