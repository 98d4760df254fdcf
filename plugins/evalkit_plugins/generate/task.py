"""`task=generate`."""

from evalkit.job.job import Job
from evalkit.parts.hooks import hookimpl
from evalkit.parts.task import CALL_KEYS, Task
from evalkit.store.outcome import Outcome
from evalkit_plugins.generate.options import GenerateOptions


class Generate(Task):
    """Draft cases from the agent's instruction, tools and records, and the cases that you have."""

    name = "generate"
    Options = GenerateOptions
    reads = ("instruction", "coach", *CALL_KEYS, "run", "dry_run")
    example = "agent.path=my_agent generate.count=60 generate.out=drafts.csv"
    takes_agent = True

    async def perform(self, job: Job) -> Outcome:
        from evalkit_plugins.generate.perform import perform

        return await perform(job.settings, self.options, job.agent)


@hookimpl
def evalkit_tasks() -> list[type[Task]]:
    return [Generate]
