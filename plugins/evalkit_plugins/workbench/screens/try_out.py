"""Try: put a case or a typed message to the agent, and save the conversation as a case."""

import json
from itertools import islice
from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import Field

from evalkit._util.errors import BadInput
from evalkit.core.alignment import agents_calls
from evalkit.core.case import Case, ExpectedCall, Turn
from evalkit.core.verdict import Attempt
from evalkit.evalsets import read_evalset, to_evalset
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.curating import actions, form, stubs
from evalkit_plugins.workbench.curating.change import changing
from evalkit_plugins.workbench.curating.done import finish
from evalkit_plugins.workbench.curating.listing import get_listing
from evalkit_plugins.workbench.draft import HANDED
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
    again: str | None = None
    """The try to repeat."""
    draft: bool = False


class NewCase(Form):
    name: Annotated[Text, Field(max_length=100)]
    reference: Text = ""
    phrases: Text = ""
    calls: bool = False
    other_calls: Text = ""
    """Those that the last turn should have made."""
    convert: bool = False


@router.get("")
@router.get("/{job_id}")
def show(workbench: CurrentWorkbench, job_id: str | None = None, done: str = "") -> HTMLResponse:
    job = workbench.jobs.get(job_id, "ask") if job_id else workbench.jobs.find_latest("ask")
    progress = job and workbench.follow_job(job)
    run = progress.run if progress else None
    recent = islice(workbench.jobs.list_all("ask"), _MOST_RECENT)
    project, attempt = workbench.project, next(iter(run.attempts), None) if run else None
    listing, asked = get_listing(project.world), job and _read_case(job)
    return respond(
        "try.html",
        project=project,
        listing=listing,
        asked=asked,
        twin=asked and listing.by_question.get(asked.question),
        missing=attempt and stubs.find_missing(attempt.transcript),
        unanswered=stubs.list_unanswered(project),
        done=workbench.done.get(done),
        has_draft=workbench.draft.is_changed(),
        job=job,
        used_draft=bool(job and (job.path / HANDED).exists()),
        progress=progress,
        attempt=attempt,
        view=run and run.make_view(),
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
    name = form.read_name(new.name)
    case = _add_expectations(_read_case(job), run.attempts[0], new)
    with changing(workbench) as change:
        actions.add(change, [case.model_copy(update={"id": name})], convert=new.convert)
    return finish(change, f"/try/{job.id}", case=name)


def _make_case(workbench: Workbench, question: Question) -> Case:
    if question.case is not None:
        return get_listing(workbench.project.world).get(question.case).case
    if question.again:
        return _read_case(workbench.jobs.get(question.again, "ask"))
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
    if not case.turns:
        raise BadInput("This conversation comes from a case with a goal. Correct that case.")
    for turn, exchange in zip(case.turns, attempt.transcript.turns, strict=False):
        made = (call for call in agents_calls(exchange) if not call.nested)
        turn.calls = [ExpectedCall(name=c.name, args=c.args) for c in made] if new.calls else None
    last = len(case.turns)
    typed = {f"reference-{last}": new.reference, "contains": new.phrases}
    return form.read(case, typed | ({f"calls-{last}": new.other_calls} if new.other_calls else {}))
