"""`task=doctor`."""

from evalkit.job.job import Job
from evalkit.parts.task import EXAM_KEYS, LOOP_KEYS, Task
from evalkit.store.outcome import Outcome


class Doctor(Task):
    """Check the set-up of an exam or a loop, ending with one call to each model."""

    name = "doctor"
    reads = (*(key for key in EXAM_KEYS if key not in ("resume", "dry_run")), *LOOP_KEYS)
    example = "agent.path=my_agent world=evalset world.path=cases.csv"
    portable = True

    async def perform(self, job: Job) -> Outcome:
        from evalkit.tasks.doctor.perform import check_up

        return await check_up(job.settings)
