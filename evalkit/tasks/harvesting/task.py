"""`task=harvest`."""

from evalkit.core.hooks import hookimpl
from evalkit.core.task import JUDGING_KEYS, Task
from evalkit.store.outcome import Outcome
from evalkit.tasks.harvesting.options import HarvestOptions
from evalkit.tasks.job import Job


class Harvest(Task):
    """Judge production conversations, and add the failures to an evalset."""

    name = "harvest"
    Options = HarvestOptions
    reads = ("source", *JUDGING_KEYS)
    example = "world=evalset agent.path=my_agent judge=rubric source.path=rows.jsonl"

    async def perform(self, job: Job) -> Outcome:
        from evalkit.tasks.harvest import perform

        return await perform(job.settings, self.options)


@hookimpl
def evalkit_tasks() -> list[type[Task]]:
    return [Harvest]
