"""Runs: open and compare them, and stop, resume, install or roll back one."""

from datetime import datetime
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from markupsafe import Markup

from evalkit._util.errors import BadInput
from evalkit.gate.finding import TONES, read_decision
from evalkit.gate.section import GateSection
from evalkit.loop.section import LoopSection
from evalkit.reports.html.page import page
from evalkit.reports.sections import list_warnings
from evalkit.store.result import RunResult
from evalkit.store.run_ref import RunRef
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.comparing import render_comparison
from evalkit_plugins.workbench.guard import Conflict
from evalkit_plugins.workbench.installing import Installation
from evalkit_plugins.workbench.jobs import spell_command
from evalkit_plugins.workbench.pages import Form, Next, render, respond
from evalkit_plugins.workbench.progress import Progress
from evalkit_plugins.workbench.screens.edit import LIVE
from evalkit_plugins.workbench.unsealed import UnsealedRun
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter()


class Consent(Form):
    edit: str = ""
    """For an install, the id of the edit of the agent's files that the page showed."""
    keep_edited: bool = False
    """For a rollback, to pass over a file whose installed lines were edited since."""


@router.get("/runs/{name}/report.html")  # as in the folders, so that links between reports work
def show(workbench: CurrentWorkbench, name: str) -> Response:
    folder = workbench.find_folder(name)
    if taught := next((job for job in workbench.jobs.list_all("teach") if job.made(folder)), None):
        return RedirectResponse(f"/teach/{taught.id}")  # where its rubric can be adopted
    progress = workbench.follow_run(folder)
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
    workbench: CurrentWorkbench,
    name: str,
    action: Literal["resume", "install", "rollback"],
    consent: Consent | None = None,
) -> Next:
    """Whether the run may be resumed, installed or rolled back is for the command to say."""
    path = workbench.find_folder(name).path
    own = [spell("resume", path)] if action == "resume" else [f"task={action}", spell("run", path)]
    if action == "install" and consent and consent.edit:
        if consent.edit != Installation.of(workbench, workbench.open_run(name)).edit_id:
            raise Conflict("The agent's files have changed since this was shown. Reload the page.")
        own.append("install.edit=true")
    if action == "rollback" and consent and consent.keep_edited:
        own.append("install.force=true")
    with workbench.jobs.prepare(action) as job:
        job.start(workbench.commands.build_on_run(*own), run=name, inputs=workbench.stamp_inputs())
    return Next()


def describe_run(workbench: Workbench, progress: Progress) -> dict[str, object]:
    """What run.html shows of a run that is under way, or that ends at the gate."""
    values = {"project": workbench.project, "progress": progress, "body": Markup()}
    if not (run := progress.run):
        return values
    shown = GateSection(run.history).render_decision(), LoopSection(run.history).render(None)
    return values | {
        "body": Markup().join(shown),
        "warnings": list_warnings(run.history) if run.is_gated else [],
        "decision": read_decision(run.history),
        "tones": TONES,
        "installation": None if progress.running else Installation.of(workbench, run),
        "ref": RunRef.read(run.folder),
    }


def _rank_as_baseline(run: UnsealedRun) -> tuple[bool, datetime]:
    """The older comes first, but Edit starts its two exams together."""
    return run.history.manifest.name != LIVE, run.history.manifest.created
