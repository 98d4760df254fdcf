"""Cases: add, correct or delete one case, and accept or reject one draft."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import ConfigDict, Field

from evalkit.core.case import Case
from evalkit_plugins.workbench.curating import actions, drafts, form
from evalkit_plugins.workbench.curating.change import changing
from evalkit_plugins.workbench.curating.done import finish
from evalkit_plugins.workbench.curating.listing import Listed, Listing, get_listing
from evalkit_plugins.workbench.guard import Conflict, NotFound
from evalkit_plugins.workbench.pages import Form, Next, Text, respond
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter(prefix="/cases")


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
        name = form.read_name(self.name, case.id)
        return self.put_over(case).model_copy(update={"id": name})


def show_case(workbench: Workbench, listed: Listed) -> HTMLResponse:
    address = f"/cases/correct?{urlencode({'case': listed.case.id, 'version': listed.version})}"
    return _show_form(workbench, "case", listed, address, listed.file)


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
        change.messages.append(f"Deleted {case} from {removal.rewrite.path.name}.")
    return finish(change, "/cases", removal=removal)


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
        change.messages.append(
            f"Rejected {draft.case.id}, and took it out of {removal.rewrite.path.name}."
        )
    return finish(change, "/cases", {"view": "drafts"}, removal=removal)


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
        obstacle=file and actions.find_obstacle(file),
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
