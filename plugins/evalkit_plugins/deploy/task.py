"""`task=bundle` and `task=traffic`."""

from evalkit.job.job import Job
from evalkit.parts.hooks import hookimpl
from evalkit.parts.task import CASE_KEYS, Task
from evalkit.store.outcome import Outcome
from evalkit_plugins.deploy.options import BundleOptions, TrafficOptions


class Bundle(Task):
    """Write the agent as a folder for `adk deploy agent_engine`, with analytics wired in."""

    name = "bundle"
    needs_code = True
    Options = BundleOptions
    reads = ("instruction", "seed", "run")
    example = "agent.path=my_agent bundle.project=my-project"

    async def perform(self, job: Job) -> Outcome:
        from evalkit_plugins.deploy.perform_bundle import perform

        return await perform(job.settings, self.options)


class SendTraffic(Task):
    """Send the world's training cases to a running agent, so that it has rows to harvest."""

    name = "traffic"
    Options = TrafficOptions
    reads = (*CASE_KEYS, "repeats", "concurrency", "limits.timeout", "run")
    example = "world=evalset world.path=cases.csv tools.live=all traffic.url=http://127.0.0.1:8000"

    async def perform(self, job: Job) -> Outcome:
        from evalkit_plugins.deploy.perform_traffic import perform

        return await perform(job.settings, self.options)


@hookimpl
def evalkit_tasks() -> list[type[Task]]:
    return [Bundle, SendTraffic]
