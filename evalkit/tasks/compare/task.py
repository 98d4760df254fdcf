"""`task=compare`."""

from types import MappingProxyType

from evalkit.job.job import Job
from evalkit.parts.task import Task
from evalkit.store.outcome import Outcome
from evalkit.tasks.compare.options import CompareOptions


class Compare(Task):
    """Compare run= with baseline=, case by case. No model is called."""

    name = "compare"
    Options = CompareOptions
    reads = ("run", "baseline", "cases", "margin", "seed")
    instead = MappingProxyType(
        {
            "fail_under": "To fail on a worse result, set compare.fail_on_regression=true.",
            "baseline_model": "It belongs to the gate. Each of these runs has its own model.",
            "baseline_url": "Examine each deployment with agent.url, and compare the two runs.",
        }
    )
    example = "baseline=runs/EARLIER run=last compare.fail_on_regression=true"
    outputs = ("markdown", "html")
    loads_adk = False

    async def perform(self, job: Job) -> Outcome:
        from evalkit.tasks.compare.perform import perform

        return await perform(job.settings, self.options)
