"""The list of attempts: failures first, and no larger than a browser opens with ease."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from evalkit._util.errors import describe
from evalkit.config.settings import choose
from evalkit.core.alignment import signature
from evalkit.core.verdict import Attempt
from evalkit.core.world import World
from evalkit.reports.html.calls import steps_of
from evalkit.reports.html.causes import Cause, causes_of
from evalkit.reports.html.markup import environment, finished
from evalkit.reports.html.tags import filter_key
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
    config: dict[str, Any], exam: Exam, attempts: Sequence[Attempt], causes: Sequence[Cause]
) -> Listing:
    longest = max(map(len, [*exam.cases, *exam.skipped]), default=0) + 4 * (exam.repeats > 1)
    found = Listing(id_width=min(longest + 1, 28))
    drawings = _Drawings(config)
    forbidden = drawings.world.forbidden if drawings.world else ()
    macros: Any = environment().get_template("case.html").module
    numbers = {(cause.judge, cause.name): str(n) for n, cause in enumerate(causes)}
    ranked = sorted(attempts, key=_rank)
    spent = 0
    for n, attempt in enumerate(ranked[:MOST_LISTED]):
        detail = ""
        if n < MOST_DETAILED and spent < DETAIL_BUDGET:
            steps = steps_of(attempt, config, forbidden)
            detail = macros.detail(attempt, drawings.draw(attempt), steps, signature)
            spent += len(detail)
            found.detailed += 1
        filters = [numbers[key] for key in causes_of(attempt) if key in numbers]
        row = macros.row(
            _title(exam, attempt.case.id, attempt.repeat),
            attempt.status,
            attempt.every_verdict,
            _gist(attempt),
            " ".join([*filters, *map(filter_key, attempt.case.tags)]),
            attempt.disputed,
            n >= PAGE,
            detail,
            attempt.case.critical,
        )
        found.rows.append(finished(str(row)))
    skipped = exam.skipped_attempts
    for case_id, repeat in skipped[: MOST_LISTED - len(found.rows)]:
        why, later = "; ".join(exam.skipped[case_id]), len(found.rows) >= PAGE
        row = macros.row(_title(exam, case_id, repeat), "skipped", {}, why, "", False, later, "")
        found.rows.append(finished(str(row)))
    if found.detailed < len(attempts) or len(attempts) + len(skipped) > MOST_LISTED:
        found.remarks.append(
            f"To stay quick, this page opens {found.detailed:,} of {len(attempts):,} attempts in "
            f"full and lists {len(found.rows):,}, failures first. results.jsonl holds them all."
        )
    found.remarks += drawings.remarks()
    return found


class _Drawings:
    """Has the run's world draw. Nothing that goes wrong there may cost the report."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.world: World | None = None
        self._problem = ""
        self._undrawn = 0
        options = dict(config.get("world") or {})
        try:
            chosen = choose("world", options.pop("kind"), options, "world")
            self.world = chosen.part(chosen.options)
        except (Exception, SystemExit) as error:
            self._problem = describe(error)

    def draw(self, attempt: Attempt) -> Markup:
        if self.world and not attempt.transcript.error:
            try:
                return Markup(self.world.draw(attempt.case, attempt.transcript) or "")
            except (Exception, SystemExit) as error:
                self._problem = self._problem or describe(error)
                self._undrawn += 1
        return Markup()

    def remarks(self) -> list[str]:
        if not self.world:
            return [f"There are no drawings, because the world did not load. {self._problem}"]
        if self._undrawn:
            return [f"The world failed to draw {self._undrawn:,} of the attempts. {self._problem}"]
        return []


def _title(exam: Exam, case_id: str, repeat: int) -> str:
    return f"{case_id} #{repeat + 1}" if exam.repeats > 1 else case_id


def _rank(attempt: Attempt) -> tuple[int, bool, bool]:
    """Critical cases lead their status, but for the passes that the audit objects to."""
    status = attempt.status
    return _ORDER[status], status == "passed" and not attempt.disputed, not attempt.case.critical


def _gist(attempt: Attempt) -> str:
    """The first reason of the worst verdict."""
    verdicts = attempt.every_verdict.values()
    worst = (attempt.status,) if attempt.status != "passed" else ("failed", "error", "passed")
    reasons = (
        v.reasons[0] for status in worst for v in verdicts if v.status == status and v.reasons
    )
    reason = next(reasons, "")
    return reason if len(reason) <= 200 else f"{reason[:200]}…"
