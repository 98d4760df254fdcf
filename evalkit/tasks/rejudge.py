"""`task=rejudge`."""

from evalkit._util.errors import Exit
from evalkit.job.job import Job
from evalkit.parts.task import JUDGING_KEYS, Task
from evalkit.store.outcome import Outcome


class Rejudge(Task):
    """Grade the transcripts of run= with other judges, with no call to the agent."""

    name = "rejudge"
    reads = ("cases", "tags", "fail_under", *JUDGING_KEYS)
    instead = dict.fromkeys(
        ("instruction", "split", "repeats", "loop", "baseline"),
        "It cannot change stored transcripts. For that, run anew.",
    )
    example = "run=last judge=rubric"
    portable = True

    async def perform(self, job: Job) -> Outcome:
        from evalkit.job.launch import launch
        from evalkit.job.prepare import exit_code
        from evalkit.job.rejudging import prepare_rejudging
        from evalkit.reports import scoreboard
        from evalkit.runner.exam import Run

        settings, context, stored = prepare_rejudging(job.settings)

        async def work(run: Run) -> Exit:
            stored.introduce()
            exam = stored.announce(run)
            try:
                await stored.judge(run, exam)
            finally:
                scoreboard.show(run.history, exam)
            return exit_code(run.history.totals(exam), settings.fail_under, stored.missing)

        return await launch(settings, context, work, stored.identity, stored.folder.manifest)
