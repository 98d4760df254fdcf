"""Cases: find, add, correct, tag and delete the project's cases, and decide on drafted ones."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse
from pydantic import ConfigDict, Field

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.files import parse_json
from evalkit.core.case import Case
from evalkit.core.expectations import list_expectations
from evalkit.core.stubs import write_stubs
from evalkit.evalsets.editing.case_file import CaseFile
from evalkit.evalsets.editing.text_file import Unwritable
from evalkit_plugins.workbench.curating import actions, drafts, form, judges, stubs
from evalkit_plugins.workbench.curating.change import Change, changing
from evalkit_plugins.workbench.curating.listing import Listed, Listing, get_listing, search
from evalkit_plugins.workbench.guard import Conflict, NotFound
from evalkit_plugins.workbench.pages import Form, Next, Text, respond
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter(prefix="/cases")

_PAGE = 50


@dataclass
class Done:
    """What an action did, for the page that follows it."""

    said: list[str]
    case: str | None = None
    removal: actions.Removal | None = None
    """Set until it has been undone."""


class Search(Form):
    q: Text = ""
    tag: Text = ""
    split: Literal["", "train", "val"] = ""
    shown: str
    """A hash of what it found when the page was made."""

    def find(self, cases: dict[str, Listed]) -> list[Listed]:
        found = search(cases.values(), self.q, self.tag, self.split)
        if not found or _hash_ids(found) != self.shown:
            raise Conflict("The cases have changed since this page was opened. Reload it.")
        return found


class Acceptance(Search):
    convert: bool = False


class Typed(Form):
    """A case's form. Its other fields depend on the case, and `form.read` refuses strays."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Text]

    name: Annotated[Text, Field(max_length=200)] = ""
    critical: bool | None = None
    convert: bool = False

    def put_over(self, case: Case) -> Case:
        case = form.read(case, self.__pydantic_extra__)
        case.critical = case.critical if self.critical is None else self.critical
        return case

    def name_case(self, case: Case) -> Case:
        if not (name := " ".join(self.name.split()) or case.id):
            raise BadInput("Give the case a name.")
        return self.put_over(case).model_copy(update={"id": name})


class Tagging(Search):
    tags: Text
    remove: bool = False


class NewStub(Form):
    tool: Text
    when: Text = ""
    result: Text
    raises: bool = False
    version: str
    back: str = ""
    """The try that met the missing stub."""


@router.get("")
def show(
    workbench: CurrentWorkbench,
    q: Text = "",
    tag: Text = "",
    split: str = "",
    page: Annotated[int, Query(ge=1)] = 1,
    name: Annotated[str | None, Query(alias="open")] = None,
    view: Literal["", "drafts"] = "",
    done: str = "",
) -> HTMLResponse:
    listing = get_listing(workbench.project.world)
    if name is not None:
        listed = listing.get(name)
        address = f"/cases/correct?{urlencode({'case': name, 'version': listed.version})}"
        return _show_form(workbench, "case", listed, address, listed.file)
    waiting = drafts.list_drafts(workbench, listing)
    cases = waiting if view else listing.shown
    found, target = search(cases.values(), q, tag, split), actions.find_target(listing)
    page = min(page, last := max(1, -(-len(found) // _PAGE)))
    files = dict.fromkeys(each.file for each in listing.shown.values() if each.file)
    return respond(
        "cases.html",
        project=workbench.project,
        listing=listing,
        waiting=waiting,
        left_behind=drafts.list_left_behind(workbench),
        query={"q": q, "tag": tag, "split": split, "view": view},
        found=found,
        shown=_hash_ids(found),
        rows=found[(page - 1) * _PAGE : page * _PAGE],
        page=page,
        last=last,
        tags=sorted({tag for each in cases.values() for tag in each.tags}, key=str.casefold),
        files=list(files),
        obstacles={_name_file(f): why for f in files if (why := _find_obstacle(f))},
        target=target and target[1],
        expects=lambda case: [judges.KINDS[kind] for kind in list_expectations(case)],
        unanswered=stubs.list_unanswered(workbench.project),
        done=workbench.done.get(done),
        removals={key: each.removal for key, each in workbench.done.items() if each.removal},
    )


@router.get("/new")
def show_new(workbench: CurrentWorkbench, goal: bool = False) -> HTMLResponse:
    blank = Listed(form.make_blank(goal=goal), None, None)
    return _show_form(workbench, "new", blank, f"/cases/new?goal={goal}", _get_target(workbench))


@router.post("/new")
def add(workbench: CurrentWorkbench, typed: Typed, goal: bool = False) -> Next:
    case = typed.name_case(form.make_blank(goal=goal))
    with changing(workbench) as change:
        actions.add(change, [case], convert=typed.convert)
    return finish(change, "/cases", case=case.id)


@router.post("/correct")
def correct(workbench: CurrentWorkbench, case: str, version: str, typed: Typed) -> Next:
    with changing(workbench) as change:
        listed = _get_unchanged(change.listing, case, version)
        actions.correct(change, listed, typed.put_over(listed.case), convert=typed.convert)
    return finish(change, "/cases", case=case)


@router.post("/delete")
def delete(workbench: CurrentWorkbench, case: str, version: str) -> Next:
    with changing(workbench) as change:
        removal = actions.remove(change, _get_unchanged(change.listing, case, version))
        change.said.append(f"Deleted {case} from {removal.rewrite.path.name}.")
    return finish(change, "/cases", removal=removal)


@router.post("/undo")
def undo(workbench: CurrentWorkbench, done: str) -> Next:
    with changing(workbench) as change:
        if not (earlier := workbench.done.get(done)) or not earlier.removal:
            raise NotFound("There is nothing to undo. Reload the page.")
        actions.restore(change, earlier.removal)
        earlier.removal = None
    return finish(change, "/cases")


@router.post("/tag")
def retag(workbench: CurrentWorkbench, asked: Tagging) -> Next:
    if not (tags := form.read_tags(asked.tags)):
        raise BadInput("Type a tag first.")
    with changing(workbench) as change:
        own = [each for each in asked.find(change.listing.shown) if each.file]
        actions.retag(change, own, tags, remove=asked.remove)
    return finish(change, "/cases", {"q": asked.q, "split": asked.split})


@router.post("/convert")
def convert(workbench: CurrentWorkbench, file: str) -> Next:
    with changing(workbench) as change:
        files = (each.file for each in change.listing.shown.values() if each.file)
        if not (path := next((each for each in files if _name_file(each) == file), None)):
            raise NotFound("The exam no longer reads that file. Reload the page.")
        actions.copy_to_evalset(change, path)
    return finish(change, "/cases")


@router.post("/drafts")
def accept_all(workbench: CurrentWorkbench, asked: Acceptance) -> Next:
    with changing(workbench) as change:
        found = asked.find(drafts.list_drafts(workbench, change.listing))
        actions.accept(change, [(each, each.case) for each in found], convert=asked.convert)
    return finish(change, "/cases")


@router.get("/drafts/{key}")
def show_draft(workbench: CurrentWorkbench, key: str) -> HTMLResponse:
    draft = _get_draft(workbench, get_listing(workbench.project.world), key)
    address = f"/cases/drafts/{key}/accept"
    return _show_form(workbench, "draft", draft, address, _get_target(workbench), key=key)


@router.post("/drafts/{key}/accept")
def accept(workbench: CurrentWorkbench, key: str, typed: Typed) -> Next:
    with changing(workbench) as change:
        draft = _get_draft(workbench, change.listing, key)
        case = typed.name_case(draft.case)
        actions.accept(change, [(draft, case)], convert=typed.convert)
    return finish(change, "/cases", {"view": "drafts"}, case=case.id)


@router.post("/drafts/{key}/reject")
def reject(workbench: CurrentWorkbench, key: str) -> Next:
    with changing(workbench) as change:
        removal = actions.remove(change, draft := _get_draft(workbench, change.listing, key))
        change.said.append(
            f"Rejected {draft.case.id}, and took it out of {removal.rewrite.path.name}."
        )
    return finish(change, "/cases", {"view": "drafts"}, removal=removal)


@router.get("/stub")
def show_stub(
    workbench: CurrentWorkbench, tool: Text, when: Text = "", back: str = ""
) -> HTMLResponse:
    project = workbench.project
    _check_tool(workbench, tool)
    return respond(
        "stub.html",
        project=project,
        tool=tool,
        known=project.inventory.ordinary.get(tool),
        when=when,
        back=back,
        own=[
            json.dumps(e, ensure_ascii=False)
            for e in write_stubs(project.tools.stubs).get(tool, ())
        ],
        version=stubs.stamp(project.tools.stubs, tool),
    )


@router.post("/stub")
def add_stub(workbench: CurrentWorkbench, new: NewStub) -> Next:
    _check_tool(workbench, new.tool)
    if not (result := new.result.strip()):
        raise BadInput("Say what the tool answers.")
    written: dict[str, Any] = {"when": form.read_object(new.when)} if new.when.strip() else {}
    written |= {"raises": result} if new.raises else {"returns": _read_result(result)}
    back = f"/try/{workbench.jobs.get(new.back, 'ask').id}" if new.back else "/cases"
    with changing(workbench) as change:
        stubs.add(change, new.tool, written, new.version)
    return finish(change, back)


def finish(change: Change, path: str, query: dict[str, str] | None = None, **done: Any) -> Next:
    """Leads to a page that says what the change did."""
    key = str(len(change.workbench.done) + 1)
    change.workbench.done[key] = Done(change.said, **done)
    given = {name: value for name, value in (query or {}).items() if value}
    return Next(address=f"{path}?{urlencode(given | {'done': key})}#done")


def _show_form(
    workbench: Workbench, mode: str, listed: Listed, address: str, file: Path | None, key: str = ""
) -> HTMLResponse:
    twin = get_listing(workbench.project.world).by_question.get(listed.case.question)
    return respond(
        "case.html",
        project=workbench.project,
        mode=mode,
        listed=listed,
        fields=form.show(listed.case),
        labels=form.LABELS,
        address=address,
        file=file,
        obstacle=file and _find_obstacle(file),
        twin=twin if mode == "draft" and not listed.case.probe else None,
        key=key,
    )


def _get_target(workbench: Workbench) -> Path | None:
    target = actions.find_target(get_listing(workbench.project.world))
    return target[1] if target else None


def _get_unchanged(listing: Listing, name: str, version: str) -> Listed:
    if name not in listing.shown:
        raise NotFound("There is no such case any more. It may have been changed in an editor.")
    if (listed := listing.shown[name]).version != version:
        raise Conflict(
            "This case was changed in its file after the page was opened, so nothing was saved. "
            "Reload the page to see that change. What you typed is kept."
        )
    return listed


def _get_draft(workbench: Workbench, listing: Listing, key: str) -> Listed:
    if not (draft := drafts.list_drafts(workbench, listing).get(key)):
        raise NotFound("This draft has been changed or decided on since. Go back to the drafts.")
    return draft


def _find_obstacle(path: Path) -> str | None:
    return _try_file(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=256)
def _try_file(path: Path, changed: int) -> str | None:
    try:
        CaseFile(path)
    except Unwritable as why:
        return str(why)
    return None


def _name_file(path: Path) -> str:
    """So that no request's text becomes a path."""
    return digest(str(path))


def _hash_ids(cases: list[Listed]) -> str:
    return digest([each.case.id for each in cases])


def _check_tool(workbench: Workbench, name: str) -> None:
    inventory = workbench.project.inventory
    if not name.strip() or not (name in inventory.ordinary or inventory.open_ended):
        raise NotFound("The agent has no such tool.")


def _read_result(text: str) -> Any:
    """JSON, or else the text itself. What starts like JSON was meant as that."""
    try:
        return parse_json(text, "The result")
    except BadInput:
        if text.startswith(("{", "[")):
            raise
    return text
