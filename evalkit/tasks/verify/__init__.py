"""`task=verify`: is the exam fit to examine with? The agent is not run."""

from evalkit._util import garbage
from evalkit.job.job import Job
from evalkit.parts.task import CALL_KEYS, CASE_KEYS, Task
from evalkit.store.outcome import Outcome


class Verify(Task):
    """Check the cases and the judges' files, and find the cases that a wrong agent would pass."""

    name = "verify"
    reads = ("judge", "audit", "grader", *CALL_KEYS, "run", "skip_sealed")
    instead = dict.fromkeys(CASE_KEYS, "It checks every case of the world.")
    example = "world=evalset world.path=cases.csv"
    portable = True

    class Options(Task.Options):
        graders: bool = False
        fail_on_weak: bool = False

    async def perform(self, job: Job) -> Outcome:
        from evalkit.tasks.verify.perform import verify

        with garbage.collecting_promptly():
            return await verify(job.settings, **self.options.model_dump())
