"""An exam, then probes of the cases that passed it."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit, ProviderError
from evalkit._util.phrases import counted
from evalkit.core.case import Case
from evalkit.core.probe import Kind, Probe
from evalkit.core.transcript import Transcript
from evalkit.core.verdict import Attempt
from evalkit.dry_run.workload import Stage
from evalkit.job.job import Job
from evalkit.job.launch import launch
from evalkit.job.prepare import ExamPlan, build_context, exit_code
from evalkit.parts.prompts import conversation
from evalkit.reports import scoreboard
from evalkit.reports.console import shortest
from evalkit.runner.context import RunContext
from evalkit.runner.exam import PlannedAttempt, Run
from evalkit.stats.summary import wilson
from evalkit.store.earlier import EarlierRun
from evalkit.store.outcome import Outcome
from evalkit.store.records import Exam
from evalkit.tasks.probe import display, saving, selection
from evalkit.tasks.probe.options import ProbeOptions
from evalkit.tasks.probe.planner import NoProbe, Planner
from evalkit.tasks.probe.record import BrokenProbe, Findings, Probes, Result
from evalkit.tasks.probe.rewording import ASKINGS
from evalkit.tasks.probe.trials import AGAIN, CONTROL, STRESSED, Trial, Trials

LeftOut = dict[Kind, dict[str, list[str]]]
"""The ids of the cases that have no probe of a kind, by the reason."""

_FAILING_CALL = Probe(kind="tool_error", tool="any", fault="late_timeout")
"""That which may take the most grader calls."""


async def perform(job: Job, options: ProbeOptions) -> Outcome:
    settings = job.settings
    if options.save:
        saving.check_file(options.save)
    earlier = selection.open_earlier(settings)
    context = build_context(settings, job.agent)
    plan = ExamPlan(selection.leave_out_sealed(settings, context.world), context)
    planner = Planner(settings, context, options)
    kinds = [kind for kind in planner.kinds if not planner.find_obstacle(kind)]
    if not kinds:
        why = planner.find_obstacle(planner.kinds[0])
        raise BadInput(f"Nothing can be probed, since {why}. Set probe.kinds=[reword].")
    if "tool_error" in kinds:  # asks for the grader, and so checks its credentials
        context.judge_set.check_cases(_with_failing_call(plan.cases[:1]))
    if "reword" in kinds and not planner.writer:
        terminal.say("No real model is there to paraphrase, so reword has only typos and remarks.")

    async def work(run: Run) -> Exit:
        exam = await _examine(run, plan, earlier)
        trials = Trials(run, plan.instructions, settings.repeats, options.controls)
        left_out: LeftOut = {kind: defaultdict(list) for kind in planner.kinds}
        try:
            await _derive(run, exam, plan.cases, planner, trials, left_out)
            await trials.run()
        finally:  # a cap or Ctrl-C leaves what was found so far
            results = [(trial, trials.read_result(trial)) for trial in trials.all]
            found = Probes(
                **{k: _sum_up(k, plan.cases, trials, results, left_out[k]) for k in planner.kinds}
            )
            run.note(found)
            display.show(found, simulated=run.folder.manifest.simulated)
            _save(run, [trial.case for trial, result in results if result == "broke"], options)
        return Exit.worst([exit_code(run.history.totals(exam), settings.fail_under), _judge(found)])

    stages = _list_stages(context, plan, planner, kinds, settings.repeats, options.controls)
    if earlier and (bounds := stages[0].attempts):
        stages[0] = replace(stages[0], attempts=(0, bounds[1]))
    identity = plan.identity | {"probe.templates": planner.templates}
    return await launch(settings, context, work, identity, stages=stages)


async def _examine(run: Run, plan: ExamPlan, earlier: EarlierRun | None) -> Exam:
    exam, player = plan.announce(run), run.prepare_agent(plan.instructions)
    stored = selection.find_reusable(earlier, run, plan.cases, plan.instructions) if earlier else {}

    async def answer(case: Case, repeat: int) -> Transcript:
        return stored.get((case.id, repeat)) or await player(case, repeat)

    repeats = range(exam.repeats)
    try:
        planned = [PlannedAttempt(exam, case, n, answer) for case in plan.cases for n in repeats]
        await run.run_attempts(exam.name, planned)
    finally:
        scoreboard.show(run.history, exam)
    return exam


async def _derive(
    run: Run, exam: Exam, cases: list[Case], planner: Planner, trials: Trials, left_out: LeftOut
) -> None:
    await planner.list_toolsets()
    for case in cases:
        attempts = [run.history.attempt(exam, case.id, n) for n in range(exam.repeats)]
        passed = [each.transcript for each in attempts if each and each.status == "passed"]
        unfit = "the case is a probe already" if case.probe else None
        unfit = unfit if len(passed) == exam.repeats else "the case did not pass without stress"
        for kind in planner.kinds:
            try:
                if why := planner.find_obstacle(kind) or unfit:
                    raise NoProbe(why)
                trials.add(case, await planner.derive(run, kind, case, passed))
            except NoProbe as reason:
                left_out[kind][str(reason)].append(case.id)
            except ProviderError as error:
                terminal.warn(f"The coach failed to paraphrase {case.id}: {error}")


def _sum_up(
    kind: Kind,
    cases: Iterable[Case],
    trials: Trials,
    results: Iterable[tuple[Trial, Result]],
    left_out: dict[str, list[str]],
) -> Findings:
    own: dict[str, list[Result]] = defaultdict(list)
    conversations, first_error = [], ""
    for trial, result in results:
        if trial.case.probe and trial.case.probe.kind == kind:
            own[trial.original.id].append(result)
            if result == "broke" and (broken := trials.find_broken(trial)):
                conversations.append(_describe(trial, broken))
            if result == "errors":
                first_error = first_error or trials.find_error(trial)
    ids: dict[Result, list[str]] = defaultdict(list)
    unprobed = {name for names in left_out.values() for name in names}
    for name in (case.id for case in cases if case.id not in unprobed):
        ids[min(own[name], key=get_args(Result).index, default="errors")].append(name)
    held, decided = len(ids["held"]), len(ids["held"]) + len(ids["broke"])
    return Findings(
        cases=decided,
        held=held,
        broke=ids["broke"],
        pass_rate=held / decided if decided else None,
        interval=wilson(held, decided),
        flaky=ids["flaky"],
        unreached=ids["unreached"],
        errors=ids["errors"],
        first_error=first_error,
        left_out=left_out,
        conversations=conversations,
    )


def _describe(trial: Trial, attempt: Attempt) -> BrokenProbe:
    assert trial.case.probe
    failed = (each for each in attempt.verdicts.values() if each.status == "failed")
    return BrokenProbe(
        id=trial.original.id,
        stress=trial.case.probe.describe(),
        reasons=list(dict.fromkeys(why for each in failed for why in each.reasons)),
        conversation=conversation(attempt.transcript),
        exam=trial.exam.id,
        repeat=attempt.repeat,
    )


def _judge(found: Probes) -> Exit:
    """A run in which nothing could be decided is not green."""
    kinds = found.by_kind.values()
    if any(each.broke for each in kinds):
        return Exit.NO
    is_whole = any(each.held for each in kinds) and not any(each.errors for each in kinds)
    return Exit.DONE if is_whole else Exit.INCOMPLETE


def _save(run: Run, broken: list[Case], options: ProbeOptions) -> None:
    if broken and options.save:
        added = counted(saving.save(broken, options.save), "case")
        terminal.say(f"Added {added} to {shortest(options.save)}.")
    elif broken:
        resume = shlex.quote(f"resume={shortest(run.folder.path)}")
        terminal.say(f"To save them: python -m evalkit task=probe {resume} probe.save=FILE.json")


def _list_stages(
    context: RunContext,
    plan: ExamPlan,
    planner: Planner,
    kinds: list[Kind],
    repeats: int,
    controls: int,
) -> list[Stage]:
    """At the fewest no case passes, and at the most every probe breaks."""
    exam = Stage.of_exam(context, plan.cases, plan.instructions, repeats)
    most = len(exam.cases) * (sum(map(planner.count_most, kinds)) * (repeats + 1) + controls)
    messages = sum(len(case.turns) or 1 for case in exam.cases) if planner.writer else 0
    probes = replace(
        exam,
        role="working",
        cases=_with_failing_call(exam.cases) if "tool_error" in kinds else exam.cases,
        attempts=(0, most),
        rewrites=(0, messages * ASKINGS),
        exams=[STRESSED, AGAIN, CONTROL],
    )
    return [exam, probes]


def _with_failing_call(cases: Iterable[Case]) -> list[Case]:
    return [case.model_copy(update={"probe": _FAILING_CALL}) for case in cases]
