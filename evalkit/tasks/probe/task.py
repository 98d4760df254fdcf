"""`task=probe`."""

from evalkit._util.errors import BadInput
from evalkit.job.job import Job
from evalkit.parts.task import EXAM_KEYS, Task
from evalkit.store.outcome import Outcome
from evalkit.tasks.probe.options import ProbeOptions


class ProbeTask(Task):
    """Run the cases that pass again, with failing tools, injected orders and other words."""

    name = "probe"
    Options = ProbeOptions
    reads = (*EXAM_KEYS, "coach")
    example = "run=last 'probe.kinds=[injection,tool_error]' probe.save=probes.evalset.json"
    examines = takes_agent = True
    outputs = ("save",)

    @classmethod
    def check(cls, job: Job) -> None:
        if job.settings.split == "test":
            raise BadInput("The test split is sealed, and never probed. Set split=val or train.")

    async def perform(self, job: Job) -> Outcome:
        from evalkit.tasks.probe.perform import perform

        return await perform(job, self.options)
