"""`task=rejudge`: an earlier run's transcripts, graded by other judges as a new run."""

from evalkit._util.errors import Exit
from evalkit.config.settings import Settings
from evalkit.reports import scoreboard
from evalkit.runner.exam import Run
from evalkit.store.outcome import Outcome
from evalkit.tasks import rejudging
from evalkit.tasks.launch import launch
from evalkit.tasks.run import exit_code


async def perform(settings: Settings) -> Outcome:
    settings = rejudging.drop_inherited_cases(settings)
    context, stored = rejudging.prepare(settings)

    async def work(run: Run) -> Exit:
        stored.introduce()
        exam = stored.announce(run)
        try:
            attempts = await stored.judge(run, exam)
        finally:
            scoreboard.show(run.history, exam)
        return Exit.INCOMPLETE if stored.missing else exit_code(attempts, settings.fail_under)

    return await launch(settings, context, work, stored.identity, stored.folder.manifest.id)
