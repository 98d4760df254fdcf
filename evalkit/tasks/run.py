"""`task=run`: a plain exam, or a loop."""

from pathlib import Path

from evalkit._util.errors import BadInput, Exit
from evalkit.config.settings import Settings
from evalkit.core.stats import summarise
from evalkit.core.verdict import Attempt
from evalkit.reports import scoreboard
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.runner.execute import execute_run
from evalkit.runner.plan import ExamPlan
from evalkit.store.outcome import Outcome


async def perform(settings: Settings, agent: object = None) -> Outcome:
    if settings.baseline:
        raise BadInput("baseline= belongs to task=gate and task=compare. Choose one, or drop it.")
    setup = RunContext.prepare(settings, agent=agent, gated=settings.loop is not None)
    if settings.loop:
        from evalkit.runner.study.loop_run import (
            LoopRun,  # the gate needs SciPy, which a plain exam does not
        )

        course = LoopRun(setup, settings.loop)
        return await execute_run(
            setup, course.work, name=run_name(settings), identity=course.identity
        )
    plan = ExamPlan(setup)

    async def work(run: Run) -> Exit:
        exam = plan.announce(run)
        try:
            attempts = await run.examine(exam, plan.cases, plan.instructions)
        finally:
            scoreboard.show(run.history, exam)
        return exit_code(attempts, settings.fail_under)

    return await execute_run(setup, work, name=run_name(settings), identity=plan.identity)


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
