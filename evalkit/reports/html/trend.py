"""The trend on the page: each run's pass rate and cost, and the cases that flip."""

from itertools import pairwise

from markupsafe import Markup

from evalkit.reports.html.markup import link_case, link_report, render
from evalkit.reports.trend import find_trend, list_flipping
from evalkit.store.folder import RunFolder
from evalkit.store.result import RunResult

MOST_FLIPPING = 30


def section(folder: RunFolder, own: RunResult) -> Markup:
    if not own.is_whole or len(runs := find_trend(folder, own)) < 2:
        return Markup()
    changed = [run.list_changes(before) for before, run in pairwise(runs)]
    flipping = list_flipping(runs)
    return render(
        "trend.html",
        runs=runs,
        changed=[[], *changed],
        places=[f"{(n + 0.5) / len(runs):.2%}" for n in range(len(runs))],
        flipping=flipping[:MOST_FLIPPING],
        flipped=len(flipping),
        simulated=folder.manifest.simulated,
        link_case=link_case,
        link_report=link_report,
    )
