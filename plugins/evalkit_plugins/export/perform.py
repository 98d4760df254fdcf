"""`task=export`: a world as an ADK agent folder, and an earlier run in its eval history."""

import shlex
from dataclasses import replace
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.files import check_writable
from evalkit._util.phrases import counted
from evalkit.adk.agents.inventory import list_tools
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.evalsets import splits
from evalkit.export import folder
from evalkit.export.folder import AgentSpec
from evalkit.export.recipe import SIMULATED
from evalkit.job import prepare
from evalkit.reports.console import shortest
from evalkit.runner.context import RunContext
from evalkit.store.folder import RunFolder
from evalkit.store.outcome import Outcome
from evalkit.store.records import Instructions
from evalkit_plugins.export.caveats import describe_caveats
from evalkit_plugins.export.history import HISTORY
from evalkit_plugins.export.web import WebReport
from evalkit_plugins.export.world import export, select_sets


async def perform(settings: Settings, out: Path | None) -> Outcome:
    if settings.report.adk_web and not settings.run:
        raise BadInput("task=export makes no run for report.adk_web to save. Name one with run=.")
    context = prepare.build_offline_context(_without_backend(settings))
    run = RunFolder(Path(settings.run)).history() if settings.run else None
    if run and settings.agent.path and out is None:
        saved = await prepare_web_report(settings).write(run)  # the agent has a folder already
        return Outcome(report={"export": {"saved": list(map(str, saved))}})

    out = out or folder.default_place(settings.runs_dir / "exports", context.agent.name)
    # A run's own texts, so that a loop's export has its winner.
    exam = run.main if run else None
    texts = exam.instructions if exam and "instruction" not in settings.given else None
    unsealed = exam is not None and exam.split == "test"  # its results are shown under their set
    sets = _export(settings, context, out, texts, with_test=unsealed)
    simulated = any(model.simulated for model in context.models.in_use)

    sizes = ", ".join(f"{name} ({counted(len(cases), 'case')})" for name, cases in sets.items())
    terminal.say(f"Exported to {shortest(out)}: {sizes}.")
    if simulated:
        terminal.say(SIMULATED, "yellow")
    evalsets = [out / f"{name}.evalset.json" for name in sets]
    terminal.say(shlex.join(["adk", "eval", str(shortest(out)), str(shortest(evalsets[-1]))]))
    terminal.say(shlex.join(["adk", "web", str(shortest(out))]))
    saved = await WebReport(out).write(run) if run else []
    report = {"out": str(out), "evalsets": list(map(str, evalsets)), "saved": list(map(str, saved))}
    return Outcome(report={"export": report, "model": {"simulated": simulated}})


def prepare_web_report(settings: Settings, agent: object = None) -> WebReport:
    if not (settings.task.part.examines or settings.run):
        raise BadInput(
            f"task={settings.task.name} makes no run for report.adk_web to save. "
            "Name one with run=, or drop report.adk_web."
        )
    if agent is not None:
        raise BadInput("report.adk_web needs the agent's folder. Give its path, not an object.")
    context = prepare.build_offline_context(settings, judged=False)
    place = context.agent.folder
    if place is None:
        # A world's agent has no folder of its own until it is exported.
        place = folder.default_place(settings.runs_dir / "exports", context.agent.name)
        if not folder.check_place(place, "export"):
            whole = settings.model_copy(update={"cases": None, "split": None})
            _export(
                whole,
                prepare.build_offline_context(_without_backend(whole)),
                place,
                None,
                with_test=False,
            )
    check_writable(place / HISTORY, "report.adk_web", folder=True)
    return WebReport(place, settings.run)


def _without_backend(settings: Settings) -> Settings:
    """ADK runs none, so the exported judges compare calls where an exam compares end states."""
    tools = settings.tools.model_copy(update={"backend": None})
    return settings.model_copy(update={"tools": tools})


def _export(
    settings: Settings, context: RunContext, out: Path, texts: Instructions | None, with_test: bool
) -> dict[str, list[Case]]:
    """Gives the cases of each evalset that it wrote."""
    texts = texts or prepare.read_instructions(settings, context)
    sets = select_sets(context.world, settings.split, settings.cases)
    if with_test:
        sets.setdefault("test", splits.cases_of(context.world, "test"))
    cases = [case for each in sets.values() for case in each]
    context.check_cases([case.model_copy(update={"changes": None}) for case in cases])
    config = _without_backend(settings).stored() | {"task": "run", "run": None, "cache": False}
    config.pop(settings.task.name, None)
    simulated = any(each.simulated for each in context.models.in_use if each.role == "agent")
    agent = AgentSpec(context.agent, settings.agent, settings.world, settings.model, settings.seed)
    policy = replace(context.tools, options=settings.tools)
    caveats = describe_caveats(policy, list_tools(context.agent.app), cases)
    export(
        agent,
        out,
        texts,
        sets,
        context.judge_set.judges,
        config,
        simulated=simulated,
        caveats=caveats,
    )
    if caveats:
        terminal.warn(caveats)
    return sets
