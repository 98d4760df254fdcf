"""A sweep's jobs: their figures, and a grid of every case under every job."""

from collections import defaultdict

from markupsafe import Markup

from evalkit.core.verdict import Status, worst
from evalkit.reports.gate_wording import order_reasons
from evalkit.reports.html.links import link_report
from evalkit.reports.html.markup import render
from evalkit.store.history import History
from evalkit.store.sweep import SweepJob

MOST_CELLS = 10_000


def section(history: History) -> Markup:
    if history.manifest.task != "sweep":
        return Markup()
    jobs = history.read_all(SweepJob)
    grid = _grid(jobs)
    rates = [job.row.pass_rate for job in jobs if job.row.gate != "reject"]
    judges = ((label, each.audit) for job in jobs for label, each in job.judges.items())
    return render(
        "sweep.html",
        jobs=jobs,
        links=[job.row.run_dir and link_report(job.row.run_dir) for job in jobs],
        best=max((rate for rate in rates if rate is not None), default=None),
        judges=list(dict.fromkeys(judges)),
        order_reasons=order_reasons,
        grid=grid[: MOST_CELLS // max(len(jobs), 1)],
        cases=len(grid),
    )


def _grid(jobs: list[SweepJob]) -> list[tuple[str, list[str | None]]]:
    """Each case's worst status in each job. Cases on which the jobs differ come first."""
    cells: dict[str, list[str | None]] = defaultdict(lambda: [None] * len(jobs))
    for column, job in enumerate(jobs):
        statuses: dict[str, Status] = {}
        for case, status in job.cases:
            statuses[case] = worst([status, statuses.get(case, status)])
        disputed = set(job.disputed)
        for case, status in statuses.items():
            cells[case][column] = "disputed" if status == "passed" and case in disputed else status
    return sorted(cells.items(), key=lambda row: (len({*row[1]} - {None}) < 2, "passed" in row[1]))
