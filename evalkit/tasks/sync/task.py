"""`task=sync`."""

from evalkit.job.job import Job
from evalkit.parts.task import Task
from evalkit.store.outcome import Outcome


class Sync(Task):
    """Upload run= to MLflow, or every run that is not there yet."""

    name = "sync"
    reads = ("run",)
    example = "run=last"
    loads_adk = False

    async def perform(self, job: Job) -> Outcome:
        from evalkit.tasks.sync.perform import perform

        return await perform(job.settings)
