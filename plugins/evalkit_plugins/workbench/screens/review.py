"""Review: mark answers right or wrong, and see how far each judge agrees."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import quote

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from evalkit._util.errors import BadInput
from evalkit.reports.html.attempt import AttemptView
from evalkit.store.locate import stored_runs
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.guard import NotFound
from evalkit_plugins.workbench.jobs import spell_command
from evalkit_plugins.workbench.labels import FILE, Label, Labels, Mark
from evalkit_plugins.workbench.pages import Form, Next, Text, respond
from evalkit_plugins.workbench.review_queue import ReviewQueue
from evalkit_plugins.workbench.run_rows import RunRow
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter(prefix="/review")

_MOST_OFFERED = 30


class NewLabel(Form):
    case: str
    repeat: int
    label: Mark | None = None
    """`None` saves only the note."""
    note: Text = ""
    seen_label: Mark = ""
    seen_note: Text = ""


@router.get("")
def choose(workbench: CurrentWorkbench, run: str | None = None) -> Response:
    """The run that is asked for, or else the newest."""
    if name := run or next((each.name for each in _list_exams(workbench)), None):
        return RedirectResponse(f"/review/{quote(name, safe='')}")
    return respond("review.html", project=workbench.project, queue=None)


@router.get("/{name}")
def show(
    workbench: CurrentWorkbench,
    name: str,
    at: int | None = None,
    case: str | None = None,
    repeat: int = 0,
) -> Response:
    queue = ReviewQueue.of(run := workbench.open_run(name))
    if case is not None:
        return RedirectResponse(f"{queue.address}?at={queue.find(case, repeat)}")
    if at is None:
        at = queue.find_unlabelled(0) or 1
    if not run.history.main or (queue.answers and not 1 <= at <= len(queue.answers)):
        raise NotFound("This run has no such answer to review.")
    labelled = _list_labelled(workbench)
    offered = [RunRow.read(run.folder), *islice(_list_exams(workbench), _MOST_OFFERED)]
    offered += [row for row, _ in labelled]
    return respond(
        "review.html",
        project=workbench.project,
        queue=queue,
        at=at,
        offered=sorted({row.name: row for row in offered}.items(), reverse=True),
        counts={row.name: labels for row, labels in labelled},
        others=[(row, labels) for row, labels in labelled if row.name != name],
        view=AttemptView(run.history.manifest.config, run.history.main.id, None),
        agreements=queue.labels.measure_judges(each for each, _ in queue.list_marked()),
        in_mlflow=workbench.feedback.describe(run) if queue.labels.path.exists() else "",
    )


@router.post("/{name}")
def label(workbench: CurrentWorkbench, name: str, new: NewLabel) -> Next:
    queue = ReviewQueue.of(workbench.open_run(name))
    at = queue.find(new.case, new.repeat)
    answer, labels = queue.answers[at - 1], queue.labels
    # First, so that the note is kept even if the mark is refused.
    labels.write_note(answer, _tidy(new.note), _tidy(new.seen_note))
    if new.label is not None:
        labels.mark(answer, new.label, new.seen_label)
    if labels.path.exists():
        workbench.feedback.send(queue.run)
    following = queue.find_unlabelled(at) if new.label else None
    return Next(address=f"{queue.address}?at={following or at}")


@router.get("/{name}/labels")
def show_labels(workbench: CurrentWorkbench, name: str) -> HTMLResponse:
    queue = ReviewQueue.of(workbench.open_run(name))
    calibrate = ["task=calibrate", spell("run", queue.run.folder.path)]
    calibrate.append(spell("calibrate.labels", queue.labels.path))
    return respond(
        "labels.html",
        project=workbench.project,
        queue=queue,
        row=RunRow.read(queue.run.folder),
        others=[(row, labels) for row, labels in _list_labelled(workbench) if row.name != name],
        command=spell_command(workbench.commands.build_on_run(*calibrate)),
    )


def _list_exams(workbench: Workbench) -> Iterator[RunRow]:
    """Newest first. A calibration's answers are another run's, and are labelled there."""
    for folder in reversed(stored_runs(workbench.runs_dir)):
        with suppress(BadInput):  # it is damaged
            row = RunRow.read(folder)
            if row.is_exam and not row.manifest.config.get("calibrate", {}).get("labels"):
                yield row


def _list_labelled(workbench: Workbench) -> list[tuple[RunRow, list[Label]]]:
    """Every run that has labels or notes, newest first."""
    found, sealed = [], workbench.project.cases.sealed.ids
    for folder in reversed(stored_runs(workbench.runs_dir)):
        with suppress(BadInput):  # its own page says what is damaged
            exists = (folder.path / FILE).exists()
            if exists and (labels := [each for each in Labels(folder) if each.id not in sealed]):
                found.append((RunRow.read(folder), labels))
    return found


def _tidy(note: str) -> str:
    return note.replace("\r\n", "\n").strip()
