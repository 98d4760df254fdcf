"""`task=harvest`."""

from evalkit.job.job import Job
from evalkit.parts.hooks import hookimpl
from evalkit.parts.task import JUDGING_KEYS, Task
from evalkit.store.outcome import Outcome
from evalkit_plugins.harvest.options import HarvestOptions


class Harvest(Task):
    """Judge production conversations, and add the failures to an evalset."""

    name = "harvest"
    Options = HarvestOptions
    reads = ("source", *JUDGING_KEYS)
    outputs = ("out", "passing_out")
    example = "world=evalset agent.path=my_agent judge=rubric source.path=rows.jsonl"

    async def perform(self, job: Job) -> Outcome:
        from evalkit_plugins.harvest.perform import perform

        return await perform(job.settings, self.options)


@hookimpl
def evalkit_tasks() -> list[type[Task]]:
    return [Harvest]
