"""`task=calibrate`: judges measured against the world's checker, or the user's own labels."""

from dataclasses import replace

from evalkit._util.errors import BadInput, Exit
from evalkit.config.settings import Settings
from evalkit.core.verdict import Attempt
from evalkit.dry_run.workload import Stage
from evalkit.evalsets.labels import Labels, read_labels
from evalkit.job import prepare
from evalkit.job.launch import launch
from evalkit.job.rejudging import StoredAttempts, prepare_rejudging
from evalkit.reports.console import shortest
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.stats.figures import count_errors
from evalkit.store.outcome import Outcome
from evalkit.store.records import Exam
from evalkit.tasks.calibrate import teaching_display
from evalkit.tasks.calibrate.agreement import measure
from evalkit.tasks.calibrate.display import show
from evalkit.tasks.calibrate.options import CalibrateOptions
from evalkit.tasks.calibrate.record import Calibration
from evalkit.tasks.calibrate.subjects import Subject, subjects
from evalkit.tasks.calibrate.teacher import Teacher
from evalkit.tasks.calibrate.truth import Truth


async def perform(settings: Settings, asked: CalibrateOptions) -> Outcome:
    settings = settings.model_copy(update={"audit": None})  # the truth takes its place
    if asked.labels and not settings.run:
        raise BadInput("Labels are of one run's answers. Add run=RUN, the run that you labelled.")
    if asked.teach and not settings.run:
        raise BadInput("calibrate.teach learns from stored answers. Run an exam, then add run=RUN.")
    if not (asked.labels or settings.world.part.checker):
        raise BadInput(
            f"world={settings.world.name} has no checker to measure a judge against. Label some of "
            "a run's answers, and give run=RUN calibrate.labels=FILE."
        )
    return await (_on_stored if settings.run else _on_new_answers)(settings, asked)


async def _on_stored(settings: Settings, asked: CalibrateOptions) -> Outcome:
    settings, context, stored = prepare_rejudging(settings)
    labels: Labels | None = None
    if asked.labels:
        whole = stored.whole
        labels = read_labels(asked.labels, [*whole.cases, *whole.skipped], whole.repeats)
        stored = stored.only({case for case, _ in labels})
        if not stored.attempts:
            raise BadInput(f"{asked.labels} labels none of the answers asked for. Label some.")
    measured = _to_measure(settings, context, asked)
    context = _with_truth(context, labels)
    teacher = None
    if asked.teach:
        teacher = await Teacher.prepare(settings, context, stored, asked.brief_chars)

    async def work(run: Run) -> Exit:
        stored.introduce()
        exam = stored.announce(run)
        await stored.judge(run, exam)
        code = await _conclude(run, exam, measured, asked, settings.seed)
        if teacher:
            taught = await teacher.teach(run, exam)
            run.note(taught)
            teaching_display.show(taught, shortest(run.folder.path))
            code = Exit.INCOMPLETE if taught.left_out else code
        return Exit.INCOMPLETE if stored.missing else code

    marks = sorted((key, grade.score) for key, grade in (labels or {}).items())
    identity, source = stored.identity | {"labels": marks}, stored.folder.manifest
    identity |= teacher.identity if teacher else {}
    answers = [each.case for each in stored.attempts.values()]
    first = Stage("main", answers, {}, (len(answers),) * 2, regrades=True)
    stages = [*_plan_gradings(first, asked), *([teacher.plan()] if teacher else [])]
    return await launch(settings, context, work, identity, source, stages)


async def _on_new_answers(settings: Settings, asked: CalibrateOptions) -> Outcome:
    context = prepare.build_context(settings)
    measured = _to_measure(settings, context, asked)
    plan = prepare.ExamPlan(settings, context)

    async def work(run: Run) -> Exit:
        exam = plan.announce(run)
        await run.run_cases(exam, plan.cases, plan.instructions)
        return await _conclude(run, exam, measured, asked, settings.seed)

    first = Stage.of_exam(context, plan.cases, plan.instructions, settings.repeats)
    stages = _plan_gradings(first, asked)
    return await launch(settings, _with_truth(context, None), work, plan.identity, stages=stages)


def _plan_gradings(first: Stage, asked: CalibrateOptions) -> list[Stage]:
    again = replace(first, role="working", fresh=True, regrades=True)
    return [first, *(replace(again, exams=[_name_again(n)]) for n in range(asked.again))]


def _name_again(n: int) -> str:
    return f"asked again ({n + 1})"


def _with_truth(context: RunContext, labels: Labels | None) -> RunContext:
    truth = Truth(context.world, context.models, labels)
    return replace(context, judge_set=replace(context.judge_set, audit=[truth]))


def _to_measure(settings: Settings, context: RunContext, asked: CalibrateOptions) -> list[Subject]:
    judges = subjects(settings.judge, context.world, context.models)
    measured = [each for each in judges if asked.labels or not each.is_checker]
    if not measured:
        raise BadInput(
            "The only judge is the world's checker, which is the truth here. Name the judge to "
            "measure with judge=NAME, or measure the checker with calibrate.labels=FILE."
        )
    if settings.cache == "replay" and asked.again and any(s.asks_a_model for s in measured):
        raise BadInput(
            "cache=replay cannot ask a grader afresh. Drop it, or set calibrate.again=0."
        )
    return measured


async def _conclude(
    run: Run, exam: Exam, measured: list[Subject], asked: CalibrateOptions, seed: int
) -> Exit:
    first = run.history.attempts(exam)
    answers = StoredAttempts.of(run.folder, exam, first)
    again: list[Attempt] = []
    for n in range(asked.again):
        step = answers.announce(run, _name_again(n), "working")
        again += await answers.judge(run, step, fresh=True)
    judges = {each.label: measure(each, first, again, seed) for each in measured}
    for agreement in judges.values():
        agreement.left_out["skipped"] += len(exam.skipped_attempts)
    calibration = Calibration(
        against="labels" if asked.labels else "checker",
        simulated=run.history.manifest.simulated,
        judges=judges,
    )
    run.note(calibration)
    show(calibration)
    return Exit.INCOMPLETE if count_errors([*first, *again]) else Exit.DONE
