"""`task=verify`: is the world fit to examine with? No model is called."""

from collections.abc import Iterable
from itertools import chain

from evalkit._util import terminal
from evalkit._util.errors import Exit
from evalkit._util.options import absolute
from evalkit.config.settings import Settings
from evalkit.core.case import SPLITS, Case
from evalkit.evalsets import splits
from evalkit.evalsets.overlap import find_overlaps
from evalkit.job.job import Job
from evalkit.job.selection import build_world
from evalkit.parts.functions import make_importable
from evalkit.parts.task import CASE_KEYS, Task
from evalkit.parts.world import World
from evalkit.store.outcome import Outcome


class Verify(Task):
    """Check a world's cases and the judges' files, with no call to a model."""

    name = "verify"
    reads = ("judge", "audit", "run")
    instead = dict.fromkeys(CASE_KEYS, "It checks every case of the world.")
    example = "world=evalset world.path=cases.csv"
    portable = True
    loads_adk = False

    async def perform(self, job: Job) -> Outcome:
        return await _verify(job.settings)


async def _verify(settings: Settings) -> Outcome:
    world = build_world(settings)
    declared = {split: splits.cases_of(world, split) for split in SPLITS if world.declares_splits}
    groups = {str(k): v for k, v in declared.items()} or {"all": splits.cases_of(world, None)}
    _verify_judges(settings, world)
    problems = [
        f"{each.repeat} in {each.later} repeats {each.original} in {each.earlier}."
        for each in find_overlaps(declared)
    ]
    if settings.tools.backend:
        problems += await _try_on_backend(settings, world, chain(*groups.values()))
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
    for problem in problems:
        terminal.complain(problem)
    if not problems:
        terminal.say(f"world={world.name} is sound.", "green")
    report = {
        "exam": _size([case for cases in groups.values() for case in cases]),
        "splits": sizes,
        "columns": {str(file): dict(meanings) for file, meanings in columns.items()},
        "problems": problems,
    }
    return Outcome(Exit.NO if problems else Exit.DONE, report)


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
    # Late, since only a backend needs ADK.
    from evalkit.adk.tools.backend import BackendFailed
    from evalkit.job.prepare import offer_backend

    offer_backend(settings, world)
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
