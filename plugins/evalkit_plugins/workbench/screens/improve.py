"""Improve: see what a loop or a gate would cost, start it, and watch it."""

from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from pydantic import Field, ValidationError, model_validator

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit.core.text_ids import TextId
from evalkit.parts.registry import installed
from evalkit.store.folder import RunFolder
from evalkit.store.install_path import Place
from evalkit.store.ledger import Ledger
from evalkit.store.locate import stored_runs
from evalkit.tasks.install.winner import Winner
from evalkit_plugins.workbench.checks import Checks
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.estimates import DRY_RUN, Estimate, Spending
from evalkit_plugins.workbench.jobs import NewJob
from evalkit_plugins.workbench.pages import Form, Next, Text, respond
from evalkit_plugins.workbench.project import Project
from evalkit_plugins.workbench.screens.runs import describe_run
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter(prefix="/improve")

_METHOD, _TEXT = "method.json", "text:"


class Method(Form):
    loop: str = ""
    """Empty for the draft, which goes straight to the gate."""
    run: str = ""
    """One whose winner goes there again, in the draft's place."""
    budget: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    advice: Text = ""
    rewrite: Literal["usual", "auto", "chosen"] = "usual"
    texts: tuple[str, ...] = ()
    """Those that are chosen."""

    @model_validator(mode="before")
    @classmethod
    def _gather_ticks(cls, body: object) -> object:
        if not isinstance(body, dict):
            return body
        ticked = [key.removeprefix(_TEXT) for key, on in body.items() if _TEXT in key and on]
        return {"texts": ticked} | {key: each for key, each in body.items() if _TEXT not in key}


@router.get("")
def show_choices(workbench: CurrentWorkbench) -> HTMLResponse:
    project, latest = workbench.project, workbench.jobs.find_latest("improve")
    loops = _list_loops(project)
    return respond(
        "improve.html",
        project=project,
        loops=loops,
        earlier={name: _recall(workbench, name) for name in loops},
        texts=_list_texts(project),
        usual=_describe_usual(project),
        has_draft=workbench.draft.is_changed(),
        latest=latest,
        installs=_list_installs(workbench),
        running=bool(latest and workbench.follow_job(latest).running),
    )


@router.post("")
def plan(workbench: CurrentWorkbench, method: Method) -> Next:
    with workbench.jobs.prepare("plan") as job:
        own = (_choose_loop if method.loop else _choose_gate)(workbench, method, job)
        arguments = workbench.commands.build_gated(*own, DRY_RUN)
        job.write(_METHOD, method.model_dump_json())
        return Next(address=f"/improve/{job.start(arguments, inputs=_stamp(workbench)).id}")


@router.get("/{job_id}")
def show(workbench: CurrentWorkbench, job_id: str) -> Response:
    job = workbench.jobs.get(job_id, "plan", "improve")
    if job.record.kind == "improve":
        values = describe_run(workbench, workbench.follow_job(job))
        return respond("run.html", screen="improve", **values)
    estimate = Estimate.of(workbench, job)
    if started := estimate.find_started():
        return RedirectResponse(f"/improve/{started.id}")
    examined = estimate.plan and Checks(workbench).results["examine"]
    return respond(
        "improve_cost.html", project=workbench.project, estimate=estimate, examined=examined
    )


@router.post("/{job_id}/start")
def start(workbench: CurrentWorkbench, job_id: str, spending: Spending | None = None) -> Next:
    estimate = Estimate.of(workbench, workbench.jobs.get(job_id, "plan"))
    return Next(address=f"/improve/{estimate.start('improve', _stamp(workbench), spending).id}")


def _list_installs(workbench: Workbench) -> list[RunFolder]:
    """The runs whose install can be rolled back, which a later run would otherwise bury."""
    ledger = Ledger(Place.at(workbench.project.settings.install.path).folder)
    names = {each.run_dir.name for each in ledger.active_installs().values()}
    return [each for each in stored_runs(workbench.runs_dir) if each.path.name in names]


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
    own = ["task=run", spell("name", f"improve with {method.loop}")]
    own += [] if project.loop else [f"loop={method.loop}"]
    if method.budget and loops[method.loop]:
        own.append(f"loop.budget={method.budget}")
    own += _choose_texts(project, method)
    if method.advice.strip():
        own.append(spell("loop.advice", job.write("advice.txt", method.advice)))
    return own


def _list_texts(project: Project) -> list[str]:
    """Those that a model is sent. The root's description is shown to no other agent."""
    root = TextId(project.version.agent, "description").name
    others = (name for name in project.own if not TextId.parse(name).kind.endswith("instruction"))
    names = dict.fromkeys([*project.live, *others])
    return [name for name in names if name != root and TextId.parse(name).is_file_name]


def _describe_usual(project: Project) -> str:
    """What a loop rewrites unless it is told otherwise. Empty if that would be nothing."""
    if project.loop and (project.loop.options.agents or project.loop.options.tools):
        return "What the project names"
    root = project.version.agent
    has_text = any(TextId.parse(name).agent == root for name in project.live)
    return f"The instruction of {root}" if has_text else ""


def _choose_texts(project: Project, method: Method) -> list[str]:
    if method.rewrite != "chosen":
        return ["loop.agents=auto"] if method.rewrite == "auto" else []
    if not method.texts or not set(method.texts) <= set(_list_texts(project)):
        raise BadInput("Under “What may be rewritten”, tick one or more of the texts.")
    tools = [name for name in method.texts if TextId.parse(name).tool]
    agents = [name for name in method.texts if name not in tools]
    return [spell("loop.agents", agents), spell("loop.tools", tools)]


def _recall(workbench: Workbench, loop: str) -> Method:
    """What was last asked of this loop, so that going back from its cost loses nothing."""
    for job in workbench.jobs.list_all("plan"):
        with suppress(OSError, ValidationError):
            method = Method.model_validate_json((job.path / _METHOD).read_bytes())
            if method.loop == loop:
                return method
    return Method()


def _choose_gate(workbench: Workbench, method: Method, job: NewJob) -> list[str]:
    draft = workbench.draft
    winner = Winner.of(workbench.find_folder(method.run)).texts if method.run else None
    if not (winner or draft.is_changed()):
        raise BadInput("The draft is the same as the live instruction. Change it under Edit.")
    live = draft.project.settings.instruction
    baseline = spell("baseline", live) if live else "baseline=null"
    return [
        "task=gate",
        "loop=none",
        spell("name", "winner at the gate again" if winner else "draft at the gate"),
        baseline,
        draft.hand_to(job, winner),
    ]


def _stamp(workbench: Workbench) -> str:
    return digest([workbench.stamp_inputs(), workbench.draft.read()])
