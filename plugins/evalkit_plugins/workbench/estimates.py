"""How every screen starts a paid job: a dry run, its likely cost, then the job within a limit."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field

from evalkit.dry_run.plan import Plan
from evalkit_plugins.workbench.guard import Conflict
from evalkit_plugins.workbench.jobs import Job, Kind, NewJob
from evalkit_plugins.workbench.pages import Form
from evalkit_plugins.workbench.workbench import Workbench

DRY_RUN = "dry_run=true"

_LEAST = 1e-6
_HEADROOM = 3
"""The spending limit that is suggested, as a multiple of the likely cost."""


class Spending(Form):
    limit: Annotated[float, Field(ge=_LEAST, le=1_000_000)] | Literal[""] = ""


@dataclass(frozen=True)
class Estimate:
    workbench: Workbench
    job: Job
    """The dry run."""
    running: bool
    commands: int
    """How many like it make up the paid job."""

    @classmethod
    def of(cls, workbench: Workbench, job: Job, commands: int = 1) -> Self:
        return cls(workbench, job, job.is_running(), commands)

    @cached_property
    def plan(self) -> Plan | None:
        """`None` also if the command was refused."""
        report = None if self.running else self.job.read_report()
        return Plan.combine([Plan(**report["plan"])] * self.commands) if report else None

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
        each = self.workbench.project.settings.limits.cost
        return each and each * self.commands

    @property
    def suggested_limit(self) -> float:
        return self.cap or math.ceil(100 * _HEADROOM * (self.likely or 0)) / 100

    def find_started(self) -> Job | None:
        jobs = self.workbench.jobs.list_all()
        return next((job for job in jobs if job.record.after == self.job.id), None)

    def start(self, kind: Kind, inputs: str, spending: Spending | None) -> Job:
        record = self.job.record
        with self.prepare(kind, inputs) as job:
            arguments = self.limit(record.arguments, spending)
            return job.start(arguments, run=record.run, after=self.job.id, inputs=inputs)

    @contextmanager
    def prepare(self, kind: Kind, inputs: str) -> Iterator[NewJob]:
        """Only once, and only if `inputs` are still those whose cost was shown."""
        with self.workbench.jobs.prepare(kind) as job:
            if self.find_started():
                raise Conflict(
                    "This has been started already, perhaps in another tab. Reload to see it."
                )
            if not self.plan or self.job.record.inputs != inputs:
                raise Conflict(
                    "The cost is not known for the project, the draft and the labels as they are "
                    "now. Go back, and see the cost again."
                )
            yield job

    def limit(self, arguments: list[str], spending: Spending | None) -> list[str]:
        """One of the paid commands, with its share of the spending limit."""
        arguments = [each for each in arguments if each != DRY_RUN]
        if not (spending and spending.limit):
            return arguments
        share = max(_LEAST, min(spending.limit, self.cap or math.inf) / self.commands)
        return [
            *(e for e in arguments if not e.startswith("limits.cost=")),
            f"limits.cost={share:f}",
        ]
