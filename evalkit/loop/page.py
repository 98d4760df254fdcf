"""A loop on the page: its scores, its tree of and each change with its effect."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from markupsafe import Markup

from evalkit.loop import edit_wording
from evalkit.loop.record import Candidate, LoopReport, find_divergence
from evalkit.reports.html import diff
from evalkit.reports.html.markup import render

_MOST_LABELS = 12
_FLOORS = (0, 0.2, 0.6, 0.8)
"""Where the score axis may begin, so that its four steps are round."""
_DASHES = ("", "7 5", "2 4", "10 4 2 4")


@dataclass(frozen=True)
class Point:
    candidate: int
    value: float
    x: str
    y: str
    """As percentages, so that the chart stretches and its text does not."""


@dataclass(frozen=True)
class Series:
    name: str
    audit: bool
    dashes: str
    points: list[Point]
    links: list[tuple[Point, Point]]


def render_lineage(
    template: Path, lineage: Sequence[Candidate], report: LoopReport | None
) -> Markup:
    by_number = {each.number: each for each in lineage}
    kept = [each for each in lineage if each.fate == "kept" and each.score is not None]
    places = {each.number: f"{100 * (n + 0.5) / len(kept):.2f}%" for n, each in enumerate(kept)}
    scores = [score for each in kept for score in (each.score or 0, *each.audit.values())]
    floor = max(each for each in _FLOORS if each <= min(scores, default=0))
    return render(
        template,
        report=report,
        wording=edit_wording,
        winner=report.winner_number if report else None,
        divergence=find_divergence(lineage),
        kept=kept,
        places=places,
        labelled=list(places)[:: ceil(len(kept) / _MOST_LABELS) or 1],
        floor=floor,
        chart=_chart(kept, by_number, places, floor),
        tree=list(_tree(lineage)),
        lineage=lineage,
        diffs={
            each.number: diff.section(by_number[each.parent].instructions, each.instructions)
            for each in lineage
            if each.parent in by_number
        },
    )


def _chart(
    kept: Sequence[Candidate], by_number: dict[int, Candidate], places: dict[int, str], floor: float
) -> list[Series]:
    """Only kept candidates are scored on the same cases. Each is joined to the one it came from."""
    judges = " + ".join(dict.fromkeys(name for each in kept for name in each.judges))
    values = {f"{judges} (judge)": {each.number: each.score or 0.0 for each in kept}}
    for each in kept:
        for name, score in each.audit.items():
            values.setdefault(f"{name} (audit)", {})[each.number] = score
    chart = []
    for n, (name, scores) in enumerate(values.items()):
        points = {
            k: Point(k, v, places[k], f"{(1 - v) / (1 - floor):.2%}") for k, v in scores.items()
        }
        links = []
        for number, point in points.items():
            origin = by_number[number].parent
            while origin in by_number and origin not in points:
                origin = by_number[origin].parent
            if origin in points:
                links.append((points[origin], point))
        chart.append(Series(name, n > 0, _DASHES[n % len(_DASHES)], list(points.values()), links))
    return chart


def _tree(lineage: Sequence[Candidate]) -> Iterator[tuple[list[str], Candidate]]:
    """Depth first, each candidate with the pieces of line that lead to it."""
    children = defaultdict(list)
    for each in lineage:
        children[each.parent].append(each)
    stack: list[tuple[list[str], Candidate]] = [([], root) for root in reversed(children[None])]
    while stack:
        pieces, candidate = stack.pop()
        yield pieces, candidate
        above = ["trunk" if piece in ("fork", "trunk") else "gap" for piece in pieces]
        for n, child in enumerate(reversed(children[candidate.number])):
            stack.append(([*above, "fork" if n else "elbow"], child))
