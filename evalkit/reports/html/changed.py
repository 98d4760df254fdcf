"""The cases that changed between two exams, with one side's answer beside the other's."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from evalkit.core.verdict import Attempt
from evalkit.reports.causes import Causes
from evalkit.reports.flips import Flip, JudgeFlips, Side, list_flips, read_broken
from evalkit.reports.html.attempt import AttemptView
from evalkit.reports.html.markup import link_case, load_macros, render
from evalkit.stats.figures import Metric
from evalkit.store.run_ref import RunRef

MOST_PAIRS = 500
DETAIL_BUDGET = 5_000_000
"""In characters, over all pairs."""
PAGE = 8


@dataclass(frozen=True)
class _Column:
    name: str
    view: AttemptView
    attempt: Attempt
    passes: int
    repeats: int


def section(
    judges: Sequence[JudgeFlips], sides: tuple[Side, Side], refs: Sequence[RunRef | None]
) -> Markup:
    """`refs` tell where each side's traces are."""
    if not (flips := list_flips(judges)):
        return Markup()
    flips.sort(key=lambda flip: not (flip.broken and _is_critical(flip, sides[1])))
    views = [
        AttemptView(side.history.manifest.config, side.exam.id, ref)
        for side, ref in zip(sides, refs, strict=True)
    ]
    causes = Causes(read_broken(flips, sides[1]))
    numbers = {cause: f"broken-{n}" for n, cause in enumerate(causes.list_commonest())}
    macros = load_macros("pair.html")
    rows: list[Markup] = []
    spent = 0
    for n, flip in enumerate(flips[:MOST_PAIRS]):
        passes = bool(flip.broken), not flip.broken
        columns = [
            _choose_attempt(flip, side, view, passing=passing)
            for side, view, passing in zip(sides, views, passes, strict=True)
        ]
        found = (c for each in read_broken([flip], sides[1]) for c in causes.find(each))
        filters = sorted({numbers[cause] for cause in found if cause in numbers})
        anchor = link_case(flip.case, kind="change")
        rows.append(macros.pair(flip, columns, anchor, filters, n >= PAGE))
        if (spent := spent + len(rows[-1])) > DETAIL_BUDGET:
            break
    return render(
        "changed.html", rows=rows, flipped=len(flips), causes=causes, numbers=numbers, page=PAGE
    )


def _is_critical(flip: Flip, side: Side) -> bool:
    return any(each.case.critical for each in side.list_attempts(flip.case))


def _choose_attempt(flip: Flip, side: Side, view: AttemptView, *, passing: bool) -> _Column:
    """Among repeats, one that shows the change: a pass on one side and a failure on the other."""
    metric = Metric(judge=(flip.broken or flip.fixed)[0].judge)
    attempts = side.list_attempts(flip.case)
    marks = list(map(metric.read, attempts))
    wanted = 1 if passing else 0
    chosen = attempts[marks.index(wanted) if wanted in marks else 0]
    return _Column(side.name, view, chosen, marks.count(1), len(attempts))
