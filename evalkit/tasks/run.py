"""`task=run`: a plain exam, or a loop."""

from pathlib import Path

from evalkit.conduct import conduct
from evalkit.config.settings import Settings
from evalkit.errors import BadInput, Exit
from evalkit.exam import Run
from evalkit.outcome import Outcome
from evalkit.paper import Paper
from evalkit.reports import scoreboard
from evalkit.setup import Setup
from evalkit.stats import summarise
from evalkit.verdict import Attempt


async def perform(settings: Settings, agent: object = None) -> Outcome:
    if settings.baseline:
        raise BadInput("baseline= belongs to task=gate and task=compare. Choose one, or drop it.")
    setup = Setup.prepare(settings, agent=agent, gated=settings.loop is not None)
    if settings.loop:
        from evalkit.study.course import Course  # the gate needs SciPy, which a plain exam does not

        course = Course(setup, settings.loop)
        return await conduct(setup, course.work, name=run_name(settings), identity=course.identity)
    paper = Paper(setup)

    async def work(run: Run) -> Exit:
        exam = paper.announce(run)
        try:
            attempts = await run.examine(exam, paper.cases, paper.instructions)
        finally:
            scoreboard.show(run.history, exam)
        return exit_code(attempts, settings.fail_under)

    return await conduct(setup, work, name=run_name(settings), identity=paper.identity)


def exit_code(attempts: list[Attempt], fail_under: float | None) -> Exit:
    summary = summarise(attempts)
    if summary.counts["error"] or summary.pass_rate is None:
        return Exit.INCOMPLETE
    return Exit.NO if fail_under and summary.pass_rate < fail_under - 1e-9 else Exit.DONE


def run_name(settings: Settings) -> str:
    """As in "dinner checker+rating careful"."""
    words = [
        settings.world.name,
        "+".join(each.name for each in settings.judge),
        settings.loop.name if settings.loop else "",
        settings.task if settings.task != "run" else "",
        Path(settings.instruction).stem if settings.instruction else "",
    ]
    return " ".join(filter(None, words))
