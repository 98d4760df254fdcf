"""Review: mark answers right or wrong, and see how far each judge agrees."""

from contextlib import suppress
from urllib.parse import quote

from fastapi import APIRouter
from fastapi.responses import RedirectResponse, Response

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit.core.verdict import Attempt
from evalkit.parts.registry import installed
from evalkit.reports.html.attempt import AttemptView
from evalkit.store.folder import RunFolder
from evalkit.store.locate import stored_runs
from evalkit.store.result import RunResult
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.guard import NotFound
from evalkit_plugins.workbench.jobs import spell_command
from evalkit_plugins.workbench.labels import FILE, Labels, Mark
from evalkit_plugins.workbench.pages import Form, Next, Text, respond
from evalkit_plugins.workbench.unsealed import UnsealedRun, is_gated
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter(prefix="/review")

_MOST_OFFERED = 30


class NewLabel(Form):
    case: str
    repeat: int
    label: Mark
    note: Text = ""
    replaces: str


@router.get("")
def choose(workbench: CurrentWorkbench, run: str | None = None) -> Response:
    """The run that is asked for, or else the newest."""
    if name := run or next((each.path.name for each in _list_runs(workbench)), None):
        return RedirectResponse(_link(name))
    return respond("review.html", project=workbench.project, run=None)


@router.get("/{name}")
def show(workbench: CurrentWorkbench, name: str, at: int | None = None) -> Response:
    """`at` is a place in the queue, which has no sealed case for an address to name."""
    run = workbench.open_run(name)
    queue, labels = _order(run), Labels(run.folder)
    if at is None:
        at = _find_unlabelled(queue, labels, 0) or 1
    if not run.history.main or (queue and not 1 <= at <= len(queue)):
        raise NotFound("This run has no such answer to review.")
    calibrate = ["task=calibrate", spell("run", run.folder.path)]
    calibrate.append(spell("calibrate.labels", labels.path))
    return respond(
        "review.html",
        project=workbench.project,
        run=run,
        runs=_list_runs(workbench),
        queue=queue,
        at=at,
        labels=labels,
        labelled=sum(bool(labels.get(each).label) for each in queue),
        view=AttemptView(run.history.manifest.config, run.history.main.id, None),
        agreements=labels.measure_judges(queue),
        in_mlflow=workbench.feedback.describe(run) if labels.path.exists() else "",
        command=spell_command(workbench.commands.build_on_run(*calibrate)),
    )


@router.post("/{name}")
def label(workbench: CurrentWorkbench, name: str, new: NewLabel) -> Next:
    run = workbench.open_run(name)
    queue, labels = _order(run), Labels(run.folder)
    places = {(each.case.id, each.repeat): n for n, each in enumerate(queue, start=1)}
    if not (at := places.get((new.case, new.repeat))):
        raise NotFound("This run has no such answer to review.")
    labels.set(queue[at - 1], new.label, new.note.strip(), new.replaces)
    workbench.feedback.send(run)
    following = _find_unlabelled(queue, labels, at) if new.label else None
    return Next(address=f"{_link(name)}?at={following or at}")


def _list_runs(workbench: Workbench) -> list[RunFolder]:
    """The latest exams, and every older one that has labels. Newest first."""
    found: list[RunFolder] = []
    for folder in reversed(stored_runs(workbench.runs_dir)):
        if len(found) < _MOST_OFFERED or (folder.path / FILE).exists():
            with suppress(BadInput):  # it is damaged
                task = installed().find_task(folder.manifest.task)
                if not (task.converses or is_gated(folder)):
                    result = RunResult.read(folder)
                    found += [folder] if result and result.split != "test" else []
    return found


def _order(run: UnsealedRun) -> list[Attempt]:
    """After the disputed ones comes a fixed shuffle, so that any stretch is a fair sample."""
    answered = (each for each in run.attempts if not each.transcript.error)
    return sorted(answered, key=lambda each: (not each.disputed, each.repeat, digest(each.case.id)))


def _find_unlabelled(queue: list[Attempt], labels: Labels, after: int) -> int | None:
    places = (*range(after, len(queue)), *range(after))
    return next((n + 1 for n in places if not labels.get(queue[n]).label), None)


def _link(name: str) -> str:
    return f"/review/{quote(name, safe='')}"
