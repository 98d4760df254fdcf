"""A sweep's jobs in the reports: their figures, and a grid of every case under every job."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

from evalkit._util.phrases import counted
from evalkit.core.verdict import Status, worst
from evalkit.mlflow.description import make_list, quote
from evalkit.parts.hooks import hookimpl
from evalkit.reports.scoreboard import rate
from evalkit.reports.sections import BundledSection
from evalkit.store.run_ref import RunRef
from evalkit.store.sweep import JobSummary, SweepJob

MOST_CELLS = 10_000


class SweepSection(BundledSection):
    """The jobs of a sweep, side by side."""

    name = "sweep"

    @property
    def is_sweep(self) -> bool:
        return self.history.manifest.is_sweep

    @property
    def rows(self) -> list[JobSummary]:
        return [job.row for job in self.history.read_all(SweepJob)]

    def render(self, ref: RunRef | None) -> str:
        if not self.is_sweep:
            return ""
        from evalkit.reports.html.markup import link_report, render

        jobs = self.history.read_all(SweepJob)
        grid = _grid(jobs)
        rates = [job.row.pass_rate for job in jobs if job.row.gate != "reject"]
        judges = ((label, each.audit) for job in jobs for label, each in job.judges.items())
        return render(
            Path(__file__).with_name("sweep.html"),
            jobs=jobs,
            ref=ref,
            links=[job.row.run_dir and link_report(job.row.run_dir) for job in jobs],
            best=max((each for each in rates if each is not None), default=None),
            judges=list(dict.fromkeys(judges)),
            grid=grid[: MOST_CELLS // max(len(jobs), 1)],
            cases=len(grid),
        )

    def can_resume(self) -> bool:
        return not self.is_sweep

    def list_metrics(self) -> dict[str, float | None]:
        """With no interval, since jobs on the same cases are not independent evidence."""
        if not (jobs := self.rows):
            return {}
        metrics: dict[str, float | None] = {
            status: sum(getattr(job, status) or 0 for job in jobs) for status in get_args(Status)
        }
        if rates := [job.pass_rate for job in jobs if job.pass_rate is not None]:
            metrics["pass_rate"] = fmean(rates)
            metrics |= {"jobs/lowest_pass_rate": min(rates), "jobs/highest_pass_rate": max(rates)}
        return metrics

    def list_tables(self) -> dict[str, list[dict[str, Any]]]:
        return {"jobs.json": [job.model_dump() for job in self.rows]}

    def write_lead(self) -> Iterator[str]:
        if jobs := self.rows:
            yield f"**A sweep of {counted(len(jobs), 'job')}.**"
            yield make_list([_describe_job(job) for job in jobs])


@hookimpl
def evalkit_sections() -> list[type[BundledSection]]:
    return [SweepSection]


def _describe_job(job: JobSummary) -> str:
    facts = [
        f"gate: {job.gate}" if job.gate else "",
        f"pass rate {rate(job.pass_rate, job.interval)}",
    ]
    return quote(f"{job.job}: {'; '.join(filter(None, [*facts, job.stopped]))}")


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
