"""A sweep's jobs: their figures, and a grid of every case under every job."""

from collections import defaultdict
from pathlib import PurePath
from urllib.parse import quote

from markupsafe import Markup

from evalkit.core.verdict import Status, worst
from evalkit.reports.html.markup import render
from evalkit.store.history import History
from evalkit.store.sweep import SweepJob

MOST_CELLS = 10_000


def section(history: History) -> Markup:
    if history.manifest.task != "sweep":
        return Markup()
    jobs = history.read_all(SweepJob)
    grid = _grid(jobs)
    rates = [job.row.pass_rate for job in jobs]
    return render(
        "sweep.html",
        jobs=jobs,
        links=[_link(job.row.run_dir) for job in jobs],
        best=max((rate for rate in rates if rate is not None), default=None),
        judges=list(dict.fromkeys(label for job in jobs for label in job.judges)),
        grid=grid[: MOST_CELLS // max(len(jobs), 1)],
        cases=len(grid),
    )


def _grid(jobs: list[SweepJob]) -> list[tuple[str, list[Status | None]]]:
    """Each case's worst status in each job. Cases on which the jobs differ come first."""
    cells: dict[str, list[Status | None]] = defaultdict(lambda: [None] * len(jobs))
    for column, job in enumerate(jobs):
        for case, status in job.cases:
            cells[case][column] = worst([status, cells[case][column] or status])
    return sorted(cells.items(), key=lambda row: (len({*row[1]} - {None}) < 2, "passed" in row[1]))


def _link(run_dir: str | None) -> str | None:
    """Relative, so that it survives a move of the whole runs folder."""
    return run_dir and f"../{quote(PurePath(run_dir).name)}/report.html"
