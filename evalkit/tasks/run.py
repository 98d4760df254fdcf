"""`task=run`: a plain exam, or a loop."""

from evalkit._util.errors import BadInput, Exit
from evalkit.config.settings import Settings
from evalkit.core.totals import Totals
from evalkit.reports import scoreboard
from evalkit.runner.estimate.workload import Stage
from evalkit.runner.exam import Run
from evalkit.store.outcome import Outcome
from evalkit.tasks import prepare
from evalkit.tasks.launch import launch


async def perform(settings: Settings, agent: object = None) -> Outcome:
    if settings.baseline:
        raise BadInput("baseline= belongs to task=gate and task=compare. Choose one, or drop it.")
    if settings.only and not settings.resume and "fail_under" not in settings.given:
        # The question is whether the failures are mended, which the exam's own floor does not ask.
        settings = settings.model_copy(update={"fail_under": 1.0})
    if settings.baseline_model and not settings.loop:
        raise BadInput("baseline_model= belongs to the gate. Add task=gate or a loop, or drop it.")
    context = prepare.build_context(settings, agent=agent, gated=settings.loop is not None)
    if settings.loop:
        from evalkit.tasks.looping import prepare_loop  # a plain exam does without SciPy

        async with context.agent.closing_if_refused():
            loop = await prepare_loop(settings, context, settings.loop)
            return await launch(
                settings, context, loop.work, loop.identity, stages=loop.list_stages()
            )
    plan = prepare.ExamPlan(settings, context)

    async def work(run: Run) -> Exit:
        exam = plan.announce(run)
        try:
            await run.run_cases(exam, plan.cases, plan.instructions)
        finally:
            scoreboard.show(run.history, exam)
        return exit_code(run.history.totals(exam), settings.fail_under)

    stage = Stage.of_exam(context, plan.cases, plan.instructions, settings.repeats)
    return await launch(settings, context, work, plan.identity, stages=[stage])


def exit_code(totals: Totals, fail_under: float | None, missing: int = 0) -> Exit:
    """`missing` counts the attempts that had no answer to judge."""
    if totals.critical_failures:
        return Exit.NO  # even beside errors: finishing the run could not change this answer
    summary = totals.summary
    if missing or summary.counts["error"] or summary.pass_rate is None:
        return Exit.INCOMPLETE
    return Exit.NO if fail_under and summary.pass_rate < fail_under - 1e-9 else Exit.DONE
