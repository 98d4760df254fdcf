"""`task=install` and `task=rollback`."""

from evalkit.job.job import Job
from evalkit.parts.task import Task
from evalkit.store.outcome import Outcome


class Install(Task):
    """Make the winner of run= the live instruction, if its gate said ship."""

    name = "install"
    needs_code = True
    reads = ("run", "install")
    example = "run=last"

    async def perform(self, job: Job) -> Outcome:
        from evalkit.tasks.install.perform import perform

        return await perform(job.settings)


class Rollback(Task):
    """Restore the instruction that the last install replaced."""

    name = "rollback"
    reads = ("run", "install")
    example = "agent.path=my_agent"

    async def perform(self, job: Job) -> Outcome:
        from evalkit.tasks.install.rollback import perform

        return await perform(job.settings)
