"""`task=rejudge`: an earlier run's transcripts, graded by other judges as a new run."""

from evalkit._util.errors import Exit
from evalkit.config.settings import Settings
from evalkit.reports import scoreboard
from evalkit.runner.exam import Run
from evalkit.runner.execute import execute_run
from evalkit.store.outcome import Outcome
from evalkit.tasks import rejudging
from evalkit.tasks.run import exit_code, run_name


async def perform(settings: Settings) -> Outcome:
    setup, stored = rejudging.prepare(settings)

    async def work(run: Run) -> Exit:
        stored.introduce()
        exam = stored.announce(run)
        try:
            attempts = await stored.judge(run, exam)
        finally:
            scoreboard.show(run.history, exam)
        return Exit.INCOMPLETE if stored.missing else exit_code(attempts, settings.fail_under)

    source = stored.folder.manifest.id
    return await execute_run(
        setup, work, name=run_name(settings), identity=stored.identity, source=source
    )
