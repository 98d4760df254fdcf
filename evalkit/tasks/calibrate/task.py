"""`task=calibrate`."""

from evalkit.job.job import Job
from evalkit.parts.task import ANSWERING_KEYS, CASE_KEYS, Task
from evalkit.store.outcome import Outcome
from evalkit.tasks.calibrate.options import CalibrateOptions


class Calibrate(Task):
    """Measure judges against the world's checker, or against your own labels."""

    name = "calibrate"
    Options = CalibrateOptions
    reads = (*CASE_KEYS, *(key for key in ANSWERING_KEYS if key != "audit"), "coach", "dry_run")
    example = "run=last judge=rubric calibrate.labels=labels.csv"
    examines = portable = True

    async def perform(self, job: Job) -> Outcome:
        from evalkit.tasks.calibrate.perform import perform

        return await perform(job.settings, self.options)
