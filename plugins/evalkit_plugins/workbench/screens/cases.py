"""Cases: list and search the cases and drafts, and act on many of them at once."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit.core.expectations import list_expectations
from evalkit_plugins.workbench.curating import actions, drafts, form, judges, stubs
from evalkit_plugins.workbench.curating.change import changing
from evalkit_plugins.workbench.curating.done import finish
from evalkit_plugins.workbench.curating.listing import Listed, get_listing, search
from evalkit_plugins.workbench.guard import Conflict, NotFound
from evalkit_plugins.workbench.pages import Form, Next, Text, respond
from evalkit_plugins.workbench.screens import case_form
from evalkit_plugins.workbench.workbench import CurrentWorkbench

router = APIRouter(prefix="/cases")

_PAGE = 50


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


class Tagging(Search):
    tags: Text
    remove: bool = False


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
        return case_form.show_case(workbench, listing.get(name))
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
        unreadable=drafts.list_unreadable(workbench, listing),
        query={"q": q, "tag": tag, "split": split, "view": view},
        found=found,
        shown=_hash_ids(found),
        rows=found[(page - 1) * _PAGE : page * _PAGE],
        page=page,
        last=last,
        tags=sorted({tag for each in cases.values() for tag in each.tags}, key=str.casefold),
        files=list(files),
        obstacles={_name_file(f): why for f in files if (why := actions.find_obstacle(f))},
        target=target and target[1],
        expects=lambda case: [judges.KINDS[kind] for kind in list_expectations(case)],
        unanswered=stubs.list_unanswered(workbench.project),
        done=workbench.done.get(done),
        removals={key: each.removal for key, each in workbench.done.items() if each.removal},
    )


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


def _name_file(path: Path) -> str:
    """So that no request's text becomes a path."""
    return digest(str(path))


def _hash_ids(cases: list[Listed]) -> str:
    return digest([each.case.id for each in cases])
