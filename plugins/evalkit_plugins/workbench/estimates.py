"""How every screen starts a paid job: a dry run, its likely cost, then the job within a limit."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field

from evalkit.dry_run.plan import Plan
from evalkit_plugins.workbench.guard import Conflict
from evalkit_plugins.workbench.jobs import Job, Kind
from evalkit_plugins.workbench.pages import Form
from evalkit_plugins.workbench.workbench import Workbench

DRY_RUN = "dry_run=true"

_HEADROOM = 3
"""The spending limit that is suggested, as a multiple of the likely cost."""


class Spending(Form):
    limit: Annotated[float, Field(ge=1e-6, le=1_000_000)] | Literal[""] = ""


@dataclass(frozen=True)
class Estimate:
    workbench: Workbench
    job: Job
    """The dry run."""
    running: bool

    @classmethod
    def of(cls, workbench: Workbench, job: Job) -> Self:
        return cls(workbench, job, job.is_running())

    @cached_property
    def plan(self) -> Plan | None:
        """`None` also if the command was refused."""
        report = None if self.running else self.job.read_report()
        return Plan.model_validate(report["plan"]) if report else None

    @property
    def likely(self) -> float | None:
        """The cost if every attempt is made. Its range is a product of factors, hence the root."""
        if not (plan := self.plan) or plan.simulated or not plan.cost:
            return None
        low, high = plan.cost
        low *= (plan.attempts or 1) / (plan.fewest_attempts or 1)
        return min(high, math.sqrt(low * high) or high / 2)

    @property
    def cap(self) -> float | None:
        """The project's own spending limit, which a person can only lower."""
        return self.workbench.project.settings.limits.cost

    @property
    def suggested_limit(self) -> float:
        return self.cap or math.ceil(100 * _HEADROOM * (self.likely or 0)) / 100

    def find_started(self) -> Job | None:
        jobs = self.workbench.jobs.list_all()
        return next((job for job in jobs if job.record.after == self.job.id), None)

    def start(self, kind: Kind, inputs: str, spending: Spending | None) -> Job:
        """Only once, and only if `inputs` are still those whose cost was shown."""
        record = self.job.record
        arguments = [each for each in record.arguments if each != DRY_RUN]
        if spending and spending.limit:
            arguments = [each for each in arguments if not each.startswith("limits.cost=")]
            arguments.append(f"limits.cost={min(spending.limit, self.cap or math.inf):f}")
        with self.workbench.jobs.prepare(kind) as job:
            if self.find_started():
                raise Conflict(
                    "This has been started already, perhaps in another tab. Reload to see it."
                )
            if not self.plan or record.inputs != inputs:
                raise Conflict(
                    "The cost is not known for the project, the draft and the labels as they are "
                    "now. Go back, and see the cost again."
                )
            return job.start(arguments, run=record.run, after=self.job.id, inputs=inputs)
