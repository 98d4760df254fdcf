"""`task=export`: a world as an ADK agent folder, and an earlier run in its eval history."""

import shlex
from pathlib import Path

from evalkit._util import options, terminal
from evalkit._util.errors import BadInput
from evalkit._util.phrases import counted
from evalkit.config.settings import Settings
from evalkit.reports.closing import shortest
from evalkit.store.folder import RunFolder
from evalkit.store.outcome import Outcome
from evalkit.tasks.exporting import folder
from evalkit.tasks.exporting.recipe import SIMULATED
from evalkit.tasks.exporting.web import WebReport
from evalkit.tasks.exporting.world import export


class Options(options.Options):
    out: options.UserPath | None = None


async def perform(settings: Settings) -> Outcome:
    out = settings.task_options(Options).out
    if settings.report.adk_web and not settings.run:
        raise BadInput("task=export makes no run for report.adk_web to save. Name one with run=.")
    setup = folder.prepare(settings)
    run = RunFolder(Path(settings.run)).history() if settings.run else None
    if run and settings.agent.path and out is None:
        saved = await WebReport.prepare(settings).write(run)  # the agent has a folder already
        return Outcome(report={"export": {"saved": list(map(str, saved))}})

    out = out or folder.default_place(setup, "exports")
    # A run's own texts, so that a loop's export has its winner.
    exam = run.main if run else None
    sat = exam.instructions if exam and "instruction" not in settings.given else None
    unsealed = exam is not None and exam.split == "test"  # its results are shown under their set
    sets = export(setup, out, sat or setup.instructions(), with_test=unsealed)
    simulated = any(model.simulated for model in setup.models.in_use)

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
