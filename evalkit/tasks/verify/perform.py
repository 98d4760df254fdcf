"""Checks the cases and the judges' files, then looks for weak cases."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit
from evalkit._util.options import absolute
from evalkit._util.phrases import counted, listed
from evalkit.adk.agents.fresh_backend import FreshBackend
from evalkit.adk.agents.inventory import list_tools
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.adk.models import credentials
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.tools.backend import BackendFailed
from evalkit.config.settings import Settings
from evalkit.core.case import SPLITS, Case, Split
from evalkit.core.usage import Usage
from evalkit.evalsets import splits
from evalkit.evalsets.overlap import find_overlaps
from evalkit.job.prepare import load_agent, offer_backend
from evalkit.job.selection import build_world
from evalkit.parts.functions import make_importable
from evalkit.parts.world import World
from evalkit.reports.console import show_models
from evalkit.reports.scoreboard import describe_usage
from evalkit.runner.judging import JudgeSet
from evalkit.store.outcome import Outcome
from evalkit.tasks.verify import display
from evalkit.tasks.verify.calls import WrongCalls
from evalkit.tasks.verify.weak import NoModels, Search


async def verify(settings: Settings, *, graders: bool, fail_on_weak: bool) -> Outcome:
    world, agent = build_world(settings), None
    with suppress(BadInput):  # it only lends its model, and the names of its tools
        agent = load_agent(settings, world)
    backend = offer_backend(settings, world, agent)
    try:
        cases, report = await _check_cases(settings, world, backend)
        try:
            report |= await _find_weak(settings, world, agent, backend, cases, graders)
        except BadInput as error:
            if graders or fail_on_weak:
                raise
            untried = {"what": "the judges", "why": str(error), "cases": [c.id for c in cases]}
            report |= {"weak": [], "untried": [untried]}
    finally:
        if agent:
            await agent.close()
    return _conclude(world, report, fail_on_weak)


def _conclude(world: World, report: dict[str, Any], fail_on_weak: bool) -> Outcome:
    weak, untried, problems = report["weak"], report["untried"], report["problems"]
    display.show(weak, untried)
    for problem in problems:
        terminal.complain(problem)
    if not problems:
        verdict = "is well formed" if weak else "is sound"
        terminal.say(f"world={world.name} {verdict}.", "" if weak or untried else "green")
    if weak:
        cases = counted(report["exam"]["cases"], "case")
        terminal.say(f"A wrong agent would pass {len(weak):,} of {cases}.", "bold yellow")
    elif not untried:
        terminal.say("No case passes a wrong attempt.", "green")
    if stopped := report.get("stopped"):
        terminal.complain(stopped)
    if problems or (weak and fail_on_weak):
        return Outcome(Exit.NO, report)
    return Outcome(Exit.INCOMPLETE if stopped else Exit.DONE, report)


async def _find_weak(
    settings: Settings,
    world: World,
    agent: AgentUnderTest | None,
    backend: FreshBackend | None,
    cases: list[Case],
    graders: bool,
) -> dict[str, Any]:
    if graders:
        credentials.load_dotenv(Path.cwd())
        models = ModelAccess(settings.models, world, agent.root_model if agent else None)
    else:
        models = NoModels(replace(settings.models, dry_run=True, cache=False), world)
    try:
        judges = JudgeSet.build(settings.judge, [], world, models)
        if models.in_use:
            show_models(models.in_use)
        # A real tool runs here only if an exam's judge would run it too.
        reads_changes = any("changes" in each.checks for each in judges.judges)
        if backend and not (
            backend.has_snapshot and (reads_changes or not backend.list_real(cases))
        ):
            backend = None
        tools = list_tools(agent.app).ordinary if agent else {}
        wrong = WrongCalls(world, cases, {name: each.parameters for name, each in tools.items()})
        search = Search(world, judges, models, backend, wrong)
        await search.run(cases)
    finally:
        await models.close()
    found = display.summarise(search.findings, cases)
    if graders:
        usage = sum(models.tracker.take().values(), Usage())
        terminal.say(f"Usage (grader): {describe_usage(usage)}", "dim")
        found["usage"] = usage.model_dump()
        if stop := models.tracker.halt or search.error:
            found["stopped"] = str(stop)
    return found


async def _check_cases(
    settings: Settings, world: World, backend: FreshBackend | None
) -> tuple[list[Case], dict[str, Any]]:
    hidden = splits.find_sealed(world) if settings.skip_sealed else set()

    def read(split: Split | None) -> list[Case]:
        return [case for case in splits.cases_of(world, split) if case.id not in hidden]

    declared = {split: read(split) for split in SPLITS if world.declares_splits}
    groups = {str(k): v for k, v in declared.items()} or {"all": read(None)}
    _verify_judges(settings, world)
    problems = [
        f"{each.repeat} in {each.later} repeats {each.original} in {each.earlier}."
        for each in find_overlaps(declared)
    ]
    every = list(chain(*groups.values()))
    if backend:
        if real := backend.list_real(every):
            terminal.say(f"Expected calls may really run, on a fresh backend: {listed(real, 40)}.")
        problems += await _try_on_backend(settings, world, every)
    notes = []
    for split, cases in groups.items():
        for case in cases:
            finding = world.verify(case)
            problems += [f"{case.id}: {problem}" for problem in finding.problems]
            if finding.note:
                notes.append([split, case.id, finding.note])
    columns = world.describe_columns()
    for file, meanings in columns.items():
        terminal.table([f"column of {file.name}", "became"], list(meanings.items()))
        terminal.say()
    if notes:
        terminal.table(["split", "case", "finding"], notes)
        terminal.say()
    sizes = {split: _size(cases) for split, cases in groups.items()}
    for split, size in sizes.items():
        terminal.say(
            f"{split}: {size['cases']} cases, {size['turns']} turns, "
            f"{size['tool_calls']} expected tool calls"
        )
    return every, {
        "exam": _size(every),
        "splits": sizes,
        "columns": {str(file): dict(meanings) for file, meanings in columns.items()},
        "problems": problems,
    }


def _verify_judges(settings: Settings, world: World) -> None:
    # A judge's function may live beside the agent, where a run would find it.
    if settings.agent.path and (agent := absolute(settings.agent.path)).exists():
        folder = agent if agent.is_dir() else agent.parent
        make_importable(folder.parent)
        make_importable(folder)
    for judge in (*settings.judge, *(settings.audit or ())):
        judge.part.verify(judge.options, world)
        if not judge.chooser and (why := judge.part.misfit(judge.options, world)):
            terminal.warn(f"A run would refuse the judge {judge.name}: {why.rstrip('.')}.")


async def _try_on_backend(settings: Settings, world: World, cases: Iterable[Case]) -> list[str]:
    problems = []
    for case in cases:
        for judge in (*settings.judge, *(settings.audit or ())):
            try:
                found = await judge.part.verify_case(judge.options, world, case)
            except BackendFailed as error:
                found = [str(error)]
            problems += [f"{case.id}: {problem}" for problem in found]
    return problems


def _size(cases: list[Case]) -> dict[str, int]:
    turns = [turn for case in cases for turn in case.turns]
    calls = sum(len(case.expected_calls or []) for case in cases)
    return {"cases": len(cases), "turns": len(turns), "tool_calls": calls}
