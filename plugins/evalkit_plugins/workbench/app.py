"""The whole site: the screens, `adk web` behind them, and the guard in front of both."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp

from evalkit._util.errors import BadInput, describe
from evalkit._util.redaction import redact
from evalkit._util.terminal import printable
from evalkit_plugins.workbench import pages
from evalkit_plugins.workbench.guard import Guard, NotFound, get_status
from evalkit_plugins.workbench.mounted import MountedAdkWeb
from evalkit_plugins.workbench.screens import (
    case_form,
    cases,
    edit,
    exam,
    improve,
    mlflow_ui,
    review,
    run_list,
    runs,
    stub_form,
    teach,
    try_out,
)
from evalkit_plugins.workbench.workbench import Workbench

SCREENS = (
    *(exam, cases, case_form, stub_form, try_out, edit, improve),
    *(review, teach, run_list, runs, mlflow_ui),
)


def build_app(workbench: Workbench, port: int, token: str) -> ASGIApp:
    # ADK keeps every span in memory, and would so keep one for each time that a page polls.
    app = FastAPI(openapi_url=None, telemetry={"tracing": False})
    app.state.workbench = workbench
    app.add_api_route("/", lambda: RedirectResponse("/exam"))
    app.add_api_route("/static/{name}", _get_asset)
    for screen in SCREENS:
        app.include_router(screen.router)
    app.mount("", MountedAdkWeb(workbench))
    for kind in (BadInput, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    return Guard(app, port, token)


def _get_asset(name: str) -> FileResponse:
    if name not in pages.ASSETS:
        raise NotFound("There is no such file.")
    return FileResponse(pages.ASSETS[name], headers={"cache-control": "private, max-age=60"})


def _explain(request: Request, error: Exception) -> Response:
    """As a page for a page, and otherwise as the words that the page's script shows."""
    if isinstance(error, BadInput):
        status, message = get_status(error), str(error)
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, message = 422, f"Check {first['loc'][-1]}: {first['msg']}."
    else:
        status, message = 500, f"That failed: {describe(error)}"
    message = printable(redact(message))
    if request.method != "GET":
        return PlainTextResponse(message, status)
    return Response(pages.render("refusal.html", message=message), status, media_type="text/html")
