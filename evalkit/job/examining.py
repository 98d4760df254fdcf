"""A plain exam as a run, with any further exams that a task derives from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from evalkit._util.errors import BadInput, Exit
from evalkit.config.settings import Settings
from evalkit.core.case import Case, fingerprint
from evalkit.core.verdict import Attempt
from evalkit.dry_run.workload import Stage
from evalkit.job.launch import launch
from evalkit.job.prepare import ExamPlan, build_context, exit_code
from evalkit.parts.task import ExamResults
from evalkit.reports import scoreboard
from evalkit.runner.exam import Run
from evalkit.stats.figures import count_errors
from evalkit.store.outcome import Outcome


async def examine(
    settings: Settings,
    agent: object,
    conclude: Callable[[ExamResults], Exit | None] | None,
    variants: Mapping[str, Sequence[Case]],
) -> Outcome:
    """`conclude` can make the exit code worse, and never better."""
    context = build_context(settings, agent)
    plan, repeats = ExamPlan(settings, context), settings.repeats
    stages = [Stage.of_exam(context, plan.cases, plan.instructions, repeats)]
    identity = dict(plan.identity)
    for name, cases in variants.items():
        if len({case.id for case in cases}) < len(cases):
            raise BadInput(f"Two cases of the variant {name!r} have the same id.")
        if cases:
            context.check_cases(cases)
            stage = Stage.of_exam(context, cases, plan.instructions, repeats)
            stages.append(replace(stage, role="working", exams=[_title(name)]))
        identity[_title(name)] = fingerprint(cases)

    async def examine_variant(run: Run, name: str) -> list[Attempt]:
        cases, texts = variants[name], plan.instructions
        exam = run.announce(_title(name), cases, texts, role="working", repeats=repeats)
        await run.run_cases(exam, cases, texts)
        return run.history.attempts(exam)

    async def work(run: Run) -> Exit:
        exam = plan.announce(run)
        try:
            await run.run_cases(exam, plan.cases, plan.instructions)
        finally:
            scoreboard.show(run.history, exam)
        code = exit_code(run.history.totals(exam), settings.fail_under)
        found = {name: await examine_variant(run, name) for name in variants}
        if any(map(count_errors, found.values())):
            code = Exit.worst([code, Exit.INCOMPLETE])
        if conclude is None:
            return code
        results = ExamResults(run.history.attempts(exam), found, run.note_section)
        return Exit.worst([code, conclude(results) or Exit.DONE])

    return await launch(settings, context, work, identity, stages=stages)


def _title(name: str) -> str:
    return f"variant {name}"
