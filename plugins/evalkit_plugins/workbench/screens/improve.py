"""Improve: see what a loop or a gate would cost, start it, and watch it."""

from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from pydantic import Field

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit.dry_run import display as plan_wording
from evalkit.dry_run.plan import Plan
from evalkit.parts.registry import installed
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.guard import Conflict
from evalkit_plugins.workbench.jobs import Job, NewJob
from evalkit_plugins.workbench.pages import Form, Next, Text, respond
from evalkit_plugins.workbench.project import Project
from evalkit_plugins.workbench.screens.runs import describe_run
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter(prefix="/improve")

_DRY_RUN = "dry_run=true"


class Method(Form):
    loop: str = ""
    """Empty for the draft, which goes straight to the gate."""
    budget: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    advice: Text = ""


@router.get("")
def show_choices(workbench: CurrentWorkbench) -> HTMLResponse:
    project, latest = workbench.project, workbench.jobs.find_latest("improve")
    return respond(
        "improve.html",
        project=project,
        loops=_list_loops(project),
        has_draft=workbench.draft.is_changed(),
        latest=latest,
    )


@router.post("")
def plan(workbench: CurrentWorkbench, method: Method) -> Next:
    with workbench.jobs.prepare("plan") as job:
        own = _choose_loop(workbench, method, job) if method.loop else _choose_gate(workbench, job)
        arguments = workbench.commands.build_gated(*own, _DRY_RUN)
        return Next(address=f"/improve/{job.start(arguments, inputs=_stamp(workbench)).id}")


@router.get("/{job_id}")
def show(workbench: CurrentWorkbench, job_id: str) -> Response:
    job = workbench.jobs.get(job_id, "plan", "improve")
    if job.record.kind == "improve":
        values = describe_run(workbench, workbench.follow_job(job))
        return respond("run.html", screen="improve", **values)
    if started := _find_started(workbench, job):
        return RedirectResponse(f"/improve/{started.id}")
    running = job.is_running()
    report = None if running else job.read_report()
    return respond(
        "plan.html",
        project=workbench.project,
        job=job,
        running=running,
        plan=report and Plan.model_validate(report["plan"]),
        wording=plan_wording,
    )


@router.post("/{job_id}/start")
def start(workbench: CurrentWorkbench, job_id: str) -> Next:
    """Only from a plan, so that nothing starts whose cost has not been shown."""
    planned = workbench.jobs.get(job_id, "plan")
    with workbench.jobs.prepare("improve") as job:
        if _find_started(workbench, planned):
            raise Conflict(
                "This has been started already, perhaps in another tab. Reload to see it."
            )
        if not planned.read_report() or planned.record.inputs != _stamp(workbench):
            raise Conflict(
                "The cost is not known for the project and the draft as they are now. "
                "Go back to Improve, and see the cost again."
            )
        arguments = [each for each in planned.record.arguments if each != _DRY_RUN]
        return Next(address=f"/improve/{job.start(arguments, after=planned.id).id}")


def _list_loops(project: Project) -> dict[str, int | None]:
    """With the budget of each that has one. A project that has chosen one is held to it."""
    if project.loop:
        return {project.loop.name: getattr(project.loop.options, "budget", None)}
    offers = installed().offers["loop"].items()
    return {n: getattr(each.part.Options.model_construct(), "budget", None) for n, each in offers}


def _choose_loop(workbench: Workbench, method: Method, job: NewJob) -> list[str]:
    project = workbench.project
    loops = _list_loops(project)
    if method.loop not in loops:
        raise BadInput("That way to improve is not on offer. Reload the page.")
    own = ["task=run", *([] if project.loop else [f"loop={method.loop}"])]
    if method.budget and loops[method.loop]:
        own.append(f"loop.budget={method.budget}")
    if method.advice.strip():
        own.append(spell("loop.advice", job.write("advice.txt", method.advice)))
    return own + workbench.saved_cases.hand_to(job)


def _choose_gate(workbench: Workbench, job: NewJob) -> list[str]:
    draft = workbench.draft
    if not draft.is_changed():
        raise BadInput("The draft is the same as the live instruction. Change it under Edit.")
    live = draft.project.settings.instruction
    baseline = spell("baseline", live) if live else "baseline=null"
    return ["task=gate", "loop=none", baseline, draft.hand_to(job)]


def _find_started(workbench: Workbench, planned: Job) -> Job | None:
    started = workbench.jobs.list_all("improve")
    return next((job for job in started if job.record.after == planned.id), None)


def _stamp(workbench: Workbench) -> str:
    return digest([workbench.stamp_inputs(), workbench.draft.read()])
