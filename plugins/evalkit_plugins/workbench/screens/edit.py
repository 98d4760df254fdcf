"""Edit: change a draft of the instruction, and see what it fixes and breaks."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from pydantic import BaseModel

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit.job.judge_version import is_current
from evalkit.reports.html import diff
from evalkit.stats.summary import summarise
from evalkit.store.records import Instructions
from evalkit_plugins.workbench.comparing import render_comparison
from evalkit_plugins.workbench.jobs import Job, NewJob
from evalkit_plugins.workbench.pages import Form, Next, Text, respond
from evalkit_plugins.workbench.progress import Progress
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter(prefix="/edit")

LIVE = "live"
"""The name of a run that examines the live instruction."""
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
    sides = _follow_exams(workbench)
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
        chosen=_find_choice(sides),
        sides=sides,
        summarise=summarise,
        comparison=comparison,
        outdated=any(text.strip() != texts.get(n, text).strip() for n, text in examined.items()),
        is_old=_is_old(workbench, sides),
    )


@router.post("/draft")
def save(workbench: CurrentWorkbench, edit: Edit) -> Saved:
    draft = workbench.draft
    version = draft.save(edit.name, edit.text, edit.replaces)
    return Saved(version=version, diff=_render_diff(draft.project.live, draft.read()))


@router.post("/exam")
def examine(workbench: CurrentWorkbench, choice: ExamChoice) -> Next:
    if choice.cases not in _count_cases(workbench):
        raise BadInput("Those cases are not on offer. Reload the page.")
    draft = workbench.draft
    with workbench.jobs.prepare("exam") as job:
        if not draft.is_changed():
            _examine_live(workbench, choice.cases, job, again=True)
        else:
            own = ["name=draft", draft.hand_to(job), *_select(workbench, choice.cases)]
            baseline = _examine_live(workbench, choice.cases, job, again=choice.again)
            job.start(workbench.commands.build_plain("task=run", *own), after=baseline.id)
    return Next(address="/edit#live")


def _examine_live(workbench: Workbench, cases: str, exam: NewJob, *, again: bool) -> Job:
    """Or finds the job that already has, on the project as it is now."""
    inputs = _stamp(workbench, cases)
    for earlier in () if again else workbench.jobs.list_all("baseline"):
        if earlier.record.inputs == inputs and _still_holds(workbench.follow_job(earlier)):
            return earlier
    job = exam.add_partner("baseline")
    own = ["task=run", f"name={LIVE}", *_select(workbench, cases)]
    return job.start(workbench.commands.build_plain(*own), inputs=inputs)


def _stamp(workbench: Workbench, cases: str | None) -> str:
    return digest([workbench.stamp_inputs(), cases])


def _is_old(workbench: Workbench, sides: dict[str, Progress]) -> bool:
    job = sides["live"].job if "live" in sides else None
    return bool(job and job.record.inputs != _stamp(workbench, _find_choice(sides)))


def _still_holds(exam: Progress) -> bool:
    judges = exam.run.folder.history().judge_version if exam.run else None
    return not exam.problem and (not judges or is_current(judges))


def _follow_exams(workbench: Workbench) -> dict[str, Progress]:
    if not (latest := workbench.jobs.find_latest("exam", "baseline")):
        return {}
    # A draft's job is named before the baseline's that it starts.
    exam = workbench.jobs.find_latest("exam")
    if not exam or latest.id not in (exam.id, exam.record.after):
        return {"live": workbench.follow_job(latest)}
    baselines = (job for job in workbench.jobs.list_all("baseline") if job.id == exam.record.after)
    sides = {"live": next(baselines, None), "draft": exam}
    return {side: workbench.follow_job(job) for side, job in sides.items() if job}


def _find_choice(sides: dict[str, Progress]) -> str | None:
    """The cases of the exam that is shown."""
    arguments = [each for side in sides.values() if side.job for each in side.job.record.arguments]
    splits = (split for split in _SPLITS if f"split={split}" in arguments)
    return next(splits, _UNSPLIT if sides else None)


def _count_cases(workbench: Workbench) -> dict[str, int]:
    cases = workbench.project.cases
    counts: dict[str, int] = {split: len(each) for split, each in cases.splits.items()}
    return counts or ({_UNSPLIT: len(cases.unsealed)} if cases.unsealed else {})


def _select(workbench: Workbench, cases: str) -> list[str]:
    """Never a sealed case: a draft that was tuned on one would flatter itself at the gate."""
    return workbench.project.select_unsealed(next((s for s in _SPLITS if s == cases), None))


def _render_diff(live: Instructions, texts: Instructions) -> Markup:
    before, after = ({name: text.strip() for name, text in each.items()} for each in (live, texts))
    return diff.section(before, after)
