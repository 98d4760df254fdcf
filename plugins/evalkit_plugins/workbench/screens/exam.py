"""Exam: what the project is, how the live agent does, and what mends each finding."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from evalkit_plugins.workbench.pages import respond
from evalkit_plugins.workbench.workbench import CurrentWorkbench

router = APIRouter(prefix="/exam")


@router.get("")
def show(workbench: CurrentWorkbench) -> HTMLResponse:
    return respond("exam.html", project=workbench.project)
