"""Teach: from labels to a new rubric, its test on labels that the coach never saw, and its use."""

import json
from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit.core.verdict import Attempt
from evalkit.parts.registry import installed
from evalkit.store.run_ref import RunRef
from evalkit.tasks.calibrate.agreement import find_exclusion, rate_attempt
from evalkit.tasks.calibrate.earlier import find_seen, read_teachings
from evalkit.tasks.calibrate.label_split import LabelSplit
from evalkit.tasks.calibrate.rubric_brief import write_lines
from evalkit.tasks.calibrate.section import render_teaching
from evalkit.tasks.calibrate.teacher import NEW_RUBRIC, RUBRIC, RUBRIC_FILE
from evalkit.tasks.calibrate.teaching_display import FINDINGS
from evalkit.tasks.calibrate.teaching_record import Teaching
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.estimates import DRY_RUN, Estimate, Spending
from evalkit_plugins.workbench.guard import Conflict
from evalkit_plugins.workbench.jobs import Job
from evalkit_plugins.workbench.labels import FILE, spell_labels
from evalkit_plugins.workbench.pages import Form, Next, Text, respond
from evalkit_plugins.workbench.progress import Progress
from evalkit_plugins.workbench.review_queue import ReviewQueue
from evalkit_plugins.workbench.unsealed import UnsealedRun
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter()


class Seen(Form):
    replaces: str
    """The version of the rubric that the page showed."""


class OwnRubric(Seen):
    text: Text


@router.get("/review/{name}/teach")
def show_start(workbench: CurrentWorkbench, name: str) -> HTMLResponse:
    queue, rubric = ReviewQueue.of(workbench.open_run(name)), workbench.rubric
    return respond(
        "teach.html",
        project=workbench.project,
        queue=queue,
        rubric=rubric,
        text=write_lines(rubric.criteria or workbench.project.world.rubric),
        refusal=_explain_refusal(workbench, queue),
        earlier=[
            (job, FINDINGS.get(_read_finding(workbench, job), "not finished"))
            for job in workbench.jobs.list_all("teach")
            if job.record.run == name
        ],
    )


@router.post("/review/{name}/teach")
def plan(workbench: CurrentWorkbench, name: str) -> Next:
    queue = ReviewQueue.of(workbench.open_run(name))
    if refusal := _explain_refusal(workbench, queue):
        raise BadInput(refusal)
    with workbench.jobs.prepare("estimate") as job:
        # A copy, without any case that has been sealed since it was labelled.
        labels = job.write(FILE, spell_labels(label for _, label in queue.list_marked()))
        own = ["task=calibrate", spell("run", queue.run.folder.path), "name=teach the judge"]
        own += [spell("calibrate.labels", labels), "calibrate.teach=true", "calibrate.again=0"]
        arguments = workbench.commands.build_on_run(*own, *_choose_judge(workbench, queue.run))
        started = job.start([*arguments, DRY_RUN], run=name, inputs=_stamp(workbench, queue))
    return Next(address=f"/teach/{started.id}")


@router.get("/teach/{job_id}")
def show(workbench: CurrentWorkbench, job_id: str) -> Response:
    job = workbench.jobs.get(job_id, "estimate", "teach")
    values = {"project": workbench.project, "job": job, "rubric": workbench.rubric}
    if job.record.kind == "estimate":
        estimate = Estimate.of(workbench, job)
        if started := estimate.find_started():
            return RedirectResponse(f"/teach/{started.id}")
        return respond("teach_cost.html", **values, estimate=estimate)
    progress = workbench.follow_job(job)
    run, teaching = progress.run, _read_teaching(progress)
    return respond(
        "teach_result.html",
        **values,
        progress=progress,
        teaching=teaching,
        result=teaching and render_teaching(teaching, in_report=False),
        changed=list(_list_changed(run)) if run and teaching else [],
        is_current=job.record.inputs.startswith(workbench.rubric.version),
        ref=run and RunRef.read(run.folder),
    )


@router.post("/teach/{job_id}/start")
def start(workbench: CurrentWorkbench, job_id: str, spending: Spending | None = None) -> Next:
    estimate = Estimate.of(workbench, workbench.jobs.get(job_id, "estimate"))
    queue = ReviewQueue.of(workbench.open_run(str(estimate.job.record.run)))
    if refusal := _explain_refusal(workbench, queue):
        raise Conflict(refusal)
    return Next(address=f"/teach/{estimate.start('teach', _stamp(workbench, queue), spending).id}")


@router.post("/teach/{job_id}/adopt")
def adopt(workbench: CurrentWorkbench, job_id: str) -> Next:
    job = workbench.jobs.get(job_id, "teach")
    progress = workbench.follow_job(job)
    if not progress.run or _read_finding(workbench, job) != "better":
        raise BadInput("Only a rubric that proved better on unseen labels can be adopted.")
    text = (progress.run.folder.path / RUBRIC_FILE).read_text("utf-8")
    workbench.rubric.adopt(text, ".yaml", replaces=job.record.inputs.split()[0])
    return Next()


@router.post("/rubric")
def write(workbench: CurrentWorkbench, own: OwnRubric) -> Next:
    criteria = installed().part("judge", RUBRIC).parse_criteria(own.text)
    if criteria == workbench.rubric.criteria:
        raise BadInput("That is the rubric as it is now.")
    workbench.rubric.adopt(write_lines(criteria) + "\n", ".txt", own.replaces)
    return Next()


@router.post("/rubric/undo")
def undo(workbench: CurrentWorkbench, seen: Seen) -> Next:
    workbench.rubric.undo(seen.replaces)
    return Next()


def _explain_refusal(workbench: Workbench, queue: ReviewQueue) -> str:
    """Why the judge cannot be taught from these labels now."""
    if not (criteria := workbench.rubric.criteria):
        return "No judge has a rubric to teach. Write a first one."
    marked = (pair for pair in queue.list_marked() if not pair[0].transcript.fault)
    seen = find_seen(list(read_teachings(workbench.runs_dir)), criteria)
    try:
        LabelSplit.deal([(each.case, label.label == "right") for each, label in marked], 0, seen)
    except BadInput as few:
        return str(few)
    stamp = _stamp(workbench, queue)
    tried = (job for job in workbench.jobs.list_all("teach") if job.record.inputs == stamp)
    if any(_read_finding(workbench, job) not in ("", "not_rewritten") for job in tried):
        return (
            "These labels have tested a new rubric already, and to try until one passes would "
            "prove nothing. Label more answers, or add notes that say why."
        )
    return ""


def _choose_judge(workbench: Workbench, run: UnsealedRun) -> Iterator[str]:
    """The project's judge and models of today, where `run=` would bring those of that run."""
    yield f"judge={RUBRIC}"
    yield from _spell_options(f"judge.{RUBRIC}", workbench.rubric.options)
    configs = workbench.project.settings.stored(), run.history.manifest.config
    for role in ("grader", "coach"):
        now, then = (dict(each.get(role) or each["model"]) for each in configs)
        if now != then:
            yield f"{role}={now.pop('kind')}"
            yield from _spell_options(role, now)


def _spell_options(section: str, options: dict[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        key = f"{section}.{name}"
        yield spell(key, value) if isinstance(value, str) else f"{key}={json.dumps(value)}"


def _stamp(workbench: Workbench, queue: ReviewQueue) -> str:
    labels = [label.model_dump() for _, label in queue.list_marked()]
    return f"{workbench.rubric.version} {digest([queue.run.name, labels])}"


def _read_teaching(progress: Progress) -> Teaching | None:
    """Only of a finished run, since the answers that an error left out may be the hard ones."""
    return progress.run.history.read(Teaching) if progress.run and progress.finished else None


def _read_finding(workbench: Workbench, job: Job) -> str:
    teaching = _read_teaching(workbench.follow_job(job))
    return teaching.finding if teaching else ""


def _list_changed(run: UnsealedRun) -> Iterator[tuple[Attempt, bool, bool]]:
    """The held-out answers whose verdict changed, each with your label and the new verdict."""
    history = run.history
    for exam in (each for each in history.exams.values() if each.name == NEW_RUBRIC):
        for new in history.stream(exam):
            old = history.main and history.attempt(history.main, new.case.id, new.repeat)
            if not old or any(find_exclusion(each, RUBRIC) for each in (old, new)):
                continue
            if (now := rate_attempt(new, RUBRIC)) != rate_attempt(old, RUBRIC):
                yield new, *now
