"""Cases: add a stub for one of the agent's tools."""

import json
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from evalkit._util.errors import BadInput
from evalkit._util.files import parse_json
from evalkit.core.stubs import write_stubs
from evalkit_plugins.workbench.curating import form, stubs
from evalkit_plugins.workbench.curating.change import changing
from evalkit_plugins.workbench.curating.done import finish
from evalkit_plugins.workbench.guard import NotFound
from evalkit_plugins.workbench.pages import Form, Next, Text, respond
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter(prefix="/cases")


class NewStub(Form):
    tool: Text
    when: Text = ""
    result: Text
    raises: bool = False
    version: str
    back: str = ""
    """The try that met the missing stub."""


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
