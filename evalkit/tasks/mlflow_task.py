"""`task=sync` and `task=ui`."""

from evalkit.core.task import Task
from evalkit.store.outcome import Outcome
from evalkit.tasks.job import Job


class Sync(Task):
    """Upload run= to MLflow, or every run that is not there yet."""

    name = "sync"
    reads = ("run",)
    example = "run=last"
    loads_adk = False

    async def perform(self, job: Job) -> Outcome:
        from evalkit.tasks.sync import perform

        return await perform(job.settings)


class Ui(Task):
    """Open the MLflow UI on this store."""

    name = "ui"
    example = "ui.port=5001"
    loads_adk = False

    async def perform(self, job: Job) -> Outcome:
        from evalkit.tasks.ui import perform

        return await perform(job.settings)
