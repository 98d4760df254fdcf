"""Edit: change a draft of the instruction, and see what it fixes and breaks."""

from dataclasses import dataclass
from typing import Self

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from markupsafe import Markup
from pydantic import BaseModel

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit.job.judge_version import is_current
from evalkit.reports.html import diff
from evalkit.stats.summary import summarise
from evalkit.store.records import Instructions
from evalkit_plugins.workbench.comparing import render_comparison
from evalkit_plugins.workbench.estimates import DRY_RUN, Estimate, Spending
from evalkit_plugins.workbench.guard import NotFound
from evalkit_plugins.workbench.jobs import Job
from evalkit_plugins.workbench.pages import Form, Next, Text, respond
from evalkit_plugins.workbench.progress import Progress
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter(prefix="/edit")

LIVE = "live"
"""The name of a run that examines the live instruction."""
_CHOICE = "choice.json"
_SPLITS, _UNSPLIT = ("train", "val"), "all"


class Edit(Form):
    name: str
    text: Text
    replaces: str | None
    """The version that was edited. `None` overwrites whatever is there."""


class Saved(BaseModel):
    version: str
    diff: str


class ExamChoice(Form):
    cases: str
    again: bool = False
    """Examine the live instruction even if an earlier result still holds."""


@router.get("")
def show(workbench: CurrentWorkbench) -> HTMLResponse:
    project, texts = workbench.project, workbench.draft.read()
    jobs = _find_exams(workbench)
    sides = {side: workbench.follow_job(job) for side, job in jobs.items()}
    live, draft = (sides[side].run if side in sides else None for side in ("live", "draft"))
    comparison = Markup()
    if live and draft and all(side.finished for side in sides.values()):
        try:
            comparison = Markup(
                render_comparison(workbench, live, draft, lambda _, body, **__: body)
            )
        except BadInput as error:  # the editor must still open
            comparison = Markup('<p class="notice error">{}</p>').format(str(error))
    examined = draft.history.main.instructions if draft and draft.history.main else {}
    return respond(
        "edit.html",
        project=project,
        texts=texts,
        diff=_render_diff(project.live, texts),
        choices=_count_cases(workbench),
        chosen=_find_choice(jobs),
        sides=sides,
        summarise=summarise,
        comparison=comparison,
        outdated=any(text.strip() != texts.get(n, text).strip() for n, text in examined.items()),
        is_old=_is_old(workbench, jobs),
    )


@router.post("/draft")
def save(workbench: CurrentWorkbench, edit: Edit) -> Saved:
    draft = workbench.draft
    version = draft.save(edit.name, edit.text, edit.replaces)
    return Saved(version=version, diff=_render_diff(draft.project.live, draft.read()))


@router.post("/exam")
def plan(workbench: CurrentWorkbench, choice: ExamChoice) -> Next:
    if choice.cases not in _count_cases(workbench):
        raise BadInput("Those cases are not on offer. Reload the page.")
    draft = workbench.draft
    with workbench.jobs.prepare("estimate") as job:
        own = ["name=draft", draft.hand_to(job)] if draft.is_changed() else [f"name={LIVE}"]
        arguments = [*_build(workbench, choice.cases, *own), DRY_RUN]
        job.write(_CHOICE, choice.model_dump_json())
        inputs = _Exam.of(workbench, choice).stamp
        return Next(address=f"/edit/exam/{job.start(arguments, inputs=inputs).id}")


@router.get("/exam/{job_id}")
def show_cost(workbench: CurrentWorkbench, job_id: str) -> Response:
    exam, estimate = _recall(workbench, job_id)
    if estimate.find_started():
        return RedirectResponse("/edit#live")
    return respond("edit_cost.html", project=workbench.project, estimate=estimate, exam=exam)


@router.post("/exam/{job_id}/start")
def start(workbench: CurrentWorkbench, job_id: str, spending: Spending | None = None) -> Next:
    exam, estimate = _recall(workbench, job_id)
    cases, after = exam.cases, estimate.job.id
    with estimate.prepare("exam", exam.stamp) as job:
        if not (live := exam.reused):
            arguments = estimate.limit(_build(workbench, cases, f"name={LIVE}"), spending)
            partner = job.add_partner("baseline")
            live = partner.start(arguments, after=after, inputs=_stamp(workbench, cases))
        if exam.has_draft:
            arguments = estimate.limit(estimate.job.record.arguments, spending)
            job.start(arguments, after=after, baseline=live.id)
    return Next(address="/edit#live")


@dataclass(frozen=True)
class _Exam:
    """What a choice would run, on the project as it is now."""

    cases: str
    has_draft: bool
    reused: Job | None
    """An earlier exam of the live instruction that stands in for a new one."""
    stamp: str

    @classmethod
    def of(cls, workbench: Workbench, choice: ExamChoice) -> Self:
        inputs, has_draft = _stamp(workbench, choice.cases), workbench.draft.is_changed()
        earlier = workbench.jobs.list_all("baseline") if has_draft and not choice.again else ()
        alike = (job for job in earlier if job.record.inputs == inputs)
        reused = next((job for job in alike if _still_holds(workbench.follow_job(job))), None)
        stamp = digest([inputs, workbench.draft.read(), bool(reused)])
        return cls(choice.cases, has_draft, reused, stamp)


def _recall(workbench: Workbench, job_id: str) -> tuple[_Exam, Estimate]:
    job = workbench.jobs.get(job_id, "estimate")
    if not (path := job.path / _CHOICE).exists():
        raise NotFound("That is not the cost of an exam under Edit.")
    exam = _Exam.of(workbench, ExamChoice.model_validate_json(path.read_bytes()))
    return exam, Estimate.of(workbench, job, exam.has_draft + (not exam.reused))


def _stamp(workbench: Workbench, cases: str | None) -> str:
    return digest([workbench.stamp_inputs(), cases])


def _is_old(workbench: Workbench, jobs: dict[str, Job]) -> bool:
    return "live" in jobs and jobs["live"].record.inputs != _stamp(workbench, _find_choice(jobs))


def _still_holds(exam: Progress) -> bool:
    judges = exam.run.folder.history().judge_version if exam.run else None
    return not exam.problem and (not judges or is_current(judges))


def _find_exams(workbench: Workbench) -> dict[str, Job]:
    """The jobs that began the latest exam, by side."""
    if not (latest := workbench.jobs.find_latest("exam", "baseline")):
        return {}
    # A draft's job is named before the baseline's that it starts.
    exam = workbench.jobs.find_latest("exam")
    if not exam or latest.id not in (exam.id, exam.record.baseline):
        return {"live": latest}
    live = (job for job in workbench.jobs.list_all("baseline") if job.id == exam.record.baseline)
    return {side: job for side, job in {"live": next(live, None), "draft": exam}.items() if job}


def _find_choice(jobs: dict[str, Job]) -> str | None:
    """The cases of the exam that is shown."""
    arguments = [each for job in jobs.values() for each in job.record.arguments]
    splits = (split for split in _SPLITS if f"split={split}" in arguments)
    return next(splits, _UNSPLIT if jobs else None)


def _count_cases(workbench: Workbench) -> dict[str, int]:
    cases = workbench.project.cases
    counts: dict[str, int] = {split: len(each) for split, each in cases.splits.items()}
    return counts or ({_UNSPLIT: len(cases.unsealed)} if cases.unsealed else {})


def _build(workbench: Workbench, cases: str, *own: str) -> list[str]:
    """Never a sealed case: a draft that was tuned on one would flatter itself at the gate."""
    chosen = workbench.project.select_unsealed(next((s for s in _SPLITS if s == cases), None))
    return workbench.commands.build_plain("task=run", *own, *chosen)


def _render_diff(live: Instructions, texts: Instructions) -> Markup:
    before, after = ({name: text.strip() for name, text in each.items()} for each in (live, texts))
    return diff.section(before, after)
