"""Runs: open and compare them, and stop, resume, install or roll back one."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from evalkit._util.errors import BadInput
from evalkit.gate.record import Decision
from evalkit.gate.section import GateSection
from evalkit.loop.section import LoopSection
from evalkit.reports.html.page import page
from evalkit.store.install_path import Place
from evalkit.store.ledger import Ledger
from evalkit.store.result import RunResult
from evalkit.store.run_ref import RunRef
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.comparing import render_comparison
from evalkit_plugins.workbench.jobs import spell_command
from evalkit_plugins.workbench.pages import Next, render, respond
from evalkit_plugins.workbench.progress import Progress
from evalkit_plugins.workbench.screens.edit import LIVE
from evalkit_plugins.workbench.unsealed import UnsealedRun
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter()


@router.get("/runs/{name}/report.html")  # as in the folders, so that links between reports work
def show(workbench: CurrentWorkbench, name: str) -> HTMLResponse:
    progress = workbench.follow_run(workbench.find_folder(name))
    values, run = describe_run(workbench, progress), progress.run
    if not run or run.is_gated or progress.running:
        return respond("run.html", screen="runs", **values)

    def wrap(_: str, body: Markup, **__: object) -> str:
        return render("run.html", screen="runs", **values | {"body": body})

    main = run.history.main
    result = RunResult.of(run.folder, run.history, main) if main else None
    return HTMLResponse(page(run.folder, run.history, result, wrap))


@router.get("/compare")
def compare(
    workbench: CurrentWorkbench,
    run: Annotated[list[str] | None, Query()] = None,
    swap: bool = False,
) -> HTMLResponse:
    if not run or len(run) != 2:
        raise BadInput("Tick two runs to compare them. Go back, and your ticks are still there.")
    baseline, other = sorted(map(workbench.open_run, run), key=_rank_as_baseline)[
        :: -1 if swap else 1
    ]
    own = ["task=compare", spell("baseline", baseline.folder.path), spell("run", other.folder.path)]

    def wrap(title: str, body: Markup, *, simulated: bool) -> str:
        return render(
            "compare.html",
            project=workbench.project,
            title=title,
            body=body,
            simulated=simulated,
            hidden=max(baseline.hidden, other.hidden),
            swapped=urlencode({"run": run, "swap": not swap}, doseq=True),
            command=spell_command(own),
        )

    return HTMLResponse(render_comparison(workbench, baseline, other, wrap))


@router.get("/adk")
def show_adk_web(workbench: CurrentWorkbench) -> HTMLResponse:
    return respond("adk.html", project=workbench.project)


@router.post("/jobs/{job_id}/stop")
def stop(workbench: CurrentWorkbench, job_id: str) -> Next:
    workbench.jobs.stop(workbench.jobs.get(job_id))
    return Next()


@router.post("/runs/{name}/{action}")
def act(
    workbench: CurrentWorkbench, name: str, action: Literal["resume", "install", "rollback"]
) -> Next:
    """Whether the run may be resumed, installed or rolled back is for the command to say."""
    path = workbench.find_folder(name).path
    own = [spell("resume", path)] if action == "resume" else [f"task={action}", spell("run", path)]
    with workbench.jobs.prepare(action) as job:
        job.start(workbench.commands.build_on_run(*own), run=name)
    return Next()


def describe_run(workbench: Workbench, progress: Progress) -> dict[str, object]:
    """What run.html shows of a run that is under way, or that ends at the gate."""
    values = {"project": workbench.project, "progress": progress, "body": Markup()}
    if not (run := progress.run):
        return values
    changes = workbench.jobs.list_all("install", "rollback")
    shown = GateSection(run.history).render_decision(), LoopSection(run.history).render(None)
    return values | {
        "body": Markup().join(shown),
        "decision": None if progress.running else Decision.of(run.history),
        "installed": run.is_gated and _is_installed(workbench, run),
        "change": next((job for job in changes if job.record.run == run.name), None),
        "ref": RunRef.read(run.folder),
    }


def _rank_as_baseline(run: UnsealedRun) -> tuple[bool, datetime]:
    """The older comes first, but Edit starts its two exams together."""
    return run.history.manifest.name != LIVE, run.history.manifest.created


def _is_installed(workbench: Workbench, run: UnsealedRun) -> bool:
    manifest = run.history.manifest
    stored = manifest.config.get("install", {}).get("path")
    paths = {stored and Path(stored), workbench.project.settings.install.path}
    ledgers = (Ledger(Place.at(path).folder) for path in paths)
    return any(e.run_id == manifest.id for each in ledgers for e in each.active_installs().values())
