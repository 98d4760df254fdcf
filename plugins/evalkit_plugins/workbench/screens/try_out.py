"""Try: put a case or a typed message to the agent, and save the conversation as a case."""

import json
from itertools import islice
from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import Field

from evalkit._util.errors import BadInput
from evalkit.core.alignment import agents_calls
from evalkit.core.assertions import Assertions
from evalkit.core.case import Case, ExpectedCall, Turn
from evalkit.core.expectations import list_expectations
from evalkit.core.verdict import Attempt
from evalkit.evalsets import read_evalset, to_evalset
from evalkit.reports.html.attempt import AttemptView
from evalkit.store.run_ref import RunRef
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.draft import HANDED
from evalkit_plugins.workbench.guard import NotFound
from evalkit_plugins.workbench.jobs import Job
from evalkit_plugins.workbench.pages import Form, Next, Text, respond
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter(prefix="/try")

TYPED = "your message"
"""The id of a case that is not among the project's."""
_FILE = "conversation.evalset.json"
_GIVEN = ("state", "user_id", "events", "tools", "confirm", "artifacts")
_MOST_RECENT = 6


class Question(Form):
    case: Text | None = None
    message: Text = ""
    after: str | None = None
    """The try whose conversation the message goes on with."""
    draft: bool = False


class NewCase(Form):
    name: Annotated[Text, Field(max_length=100)]
    reference: Text = ""
    phrases: Text = ""
    calls: bool = False


@router.get("")
@router.get("/{job_id}")
def show(workbench: CurrentWorkbench, job_id: str | None = None) -> HTMLResponse:
    job = workbench.jobs.get(job_id, "ask") if job_id else workbench.jobs.find_latest("ask")
    progress = job and workbench.follow_job(job)
    run = progress.run if progress else None
    view = None
    if run and run.history.main:
        config, exam = run.history.manifest.config, run.history.main
        view = AttemptView(config, exam.id, RunRef.read(run.folder))
    recent = islice(workbench.jobs.list_all("ask"), _MOST_RECENT)
    saved = workbench.saved_cases
    return respond(
        "try.html",
        project=workbench.project,
        saved=saved,
        saved_cases=saved.read(),
        has_draft=workbench.draft.is_changed(),
        job=job,
        used_draft=bool(job and (job.path / HANDED).exists()),
        progress=progress,
        attempt=next(iter(run.attempts), None) if run else None,
        view=view,
        typed=TYPED,
        recent={each.id: _read_case(each) for each in recent},
    )


@router.post("")
def ask(workbench: CurrentWorkbench, question: Question) -> Next:
    case, draft = _make_case(workbench, question), workbench.draft
    with workbench.jobs.prepare("ask") as job:
        file = job.write(_FILE, json.dumps(to_evalset("try", [case]), indent=2))
        own = ["task=ask", spell("ask.file", file), "name=try"]
        own += ["repeats=1"] if draft.project.settings.repeats > 1 else []
        own += [draft.hand_to(job)] if question.draft and draft.is_changed() else []
        started = job.start(workbench.commands.build_plain(*own))
    return Next(address=f"/try/{started.id}#live")


@router.post("/{job_id}/save")
def save(workbench: CurrentWorkbench, job_id: str, new: NewCase) -> Next:
    job = workbench.jobs.get(job_id, "ask")
    run = workbench.follow_job(job).run
    if not (run and run.attempts) or run.attempts[0].transcript.error:
        raise BadInput("This conversation has no answer to save. Try it again first.")
    if not (name := " ".join(new.name.split())):
        raise BadInput("Give the case a name.")
    case = _add_expectations(_read_case(job), run.attempts[0], new)
    if not list_expectations(case):
        raise BadInput("Say what a right answer is, or no judge could grade the case.")
    workbench.saved_cases.add(case.model_copy(update={"id": name}))
    return Next(address=f"/try/{job.id}#saved")


def _make_case(workbench: Workbench, question: Question) -> Case:
    if question.case is not None:
        known = workbench.saved_cases.read() | workbench.project.cases.unsealed
        if question.case not in known:
            raise NotFound("There is no such case to try. Reload the page.")
        return known[question.case]
    if not question.message.strip():
        raise BadInput("Type a message first.")
    turn = Turn(user=question.message.strip())
    if not question.after:
        return Case(id=TYPED, turns=[turn])
    # What was expected of the earlier conversation does not hold for a longer one.
    earlier = _read_case(workbench.jobs.get(question.after, "ask"))
    turns = [Turn(user=each.user, parts=each.parts) for each in earlier.turns]
    return Case(id=TYPED, turns=[*turns, turn], **{key: getattr(earlier, key) for key in _GIVEN})


def _read_case(job: Job) -> Case:
    return read_evalset(job.path / _FILE)[0]


def _add_expectations(case: Case, attempt: Attempt, new: NewCase) -> Case:
    turns = [each.model_copy() for each in case.turns]
    for turn, exchange in zip(turns, attempt.transcript.turns if new.calls else (), strict=False):
        made = (call for call in exchange.tool_calls if not call.nested)
        turn.calls = [ExpectedCall(name=call.name, args=call.args) for call in made]
    calls = case.calls
    if new.calls and case.scenario:
        made = (call for turn in attempt.transcript.turns for call in agents_calls(turn))
        calls = [ExpectedCall(name=call.name, args=call.args) for call in made if not call.nested]
    if turns:
        turns[-1].reference = new.reference.strip() or None
    phrases = [line.strip() for line in new.phrases.splitlines() if line.strip()]
    assertions = Assertions(contains=phrases) if phrases else None
    return case.model_copy(update={"turns": turns, "calls": calls, "assertions": assertions})
