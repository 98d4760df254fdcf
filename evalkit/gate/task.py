"""`task=gate`."""

from types import MappingProxyType

from evalkit._util.errors import BadInput
from evalkit.job.job import Job
from evalkit.parts.task import ANSWERING_KEYS, Task
from evalkit.store.outcome import Outcome


class GateTask(Task):
    """Decide on the sealed test split whether `instruction` should replace `baseline`."""

    name = "gate"
    reads = (
        *("baseline", "baseline_model", "baseline_url", "margin", "gate", "split"),
        *(*ANSWERING_KEYS, "dry_run"),
    )
    instead = MappingProxyType(
        {
            "loop": "Every loop ends with the gate, so a loop needs no task=gate.",
            "cases": "The gate examines the whole test split.",
            "tags": "The gate examines the whole test split.",
            "fail_under": "The gate's decision sets the exit code.",
        }
    )
    example = "agent.path=my_agent world=evalset world.path=cases.csv instruction=new.txt"
    examines = gates = takes_agent = portable = True

    async def perform(self, job: Job) -> Outcome:
        from evalkit.gate.perform import perform

        if job.settings.loop:  # an experiment's
            raise BadInput("Every loop ends with the gate. Drop task=gate, or set loop=none.")
        return await perform(job.settings, job.agent)
