"""The workbench's templates, laid over the reports', and the shapes that its routes share."""

from functools import cache
from pathlib import Path
from typing import Annotated

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader
from pydantic import AfterValidator, BaseModel

from evalkit._util.digest import digest
from evalkit._util.phrases import counted
from evalkit.dry_run.display import describe_attempts, describe_calls
from evalkit.reports.console import shortest
from evalkit.reports.html import markup
from evalkit_plugins.workbench.costs import describe_spent, spell_amount
from evalkit_plugins.workbench.guard import get_root
from evalkit_plugins.workbench.wording import reword

_TEMPLATES = Path(__file__).parent / "templates"
_STATIC = Path(__file__).parent / "static"

ASSETS = {
    "report.css": markup.TEMPLATES / "style.css",
    "report.js": markup.TEMPLATES / "script.js",
} | {path.name: path for path in _STATIC.iterdir()}


def _check_text(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a null character")
    return text.encode().decode()  # refuses half of a surrogate pair


Text = Annotated[str, AfterValidator(_check_text)]


class Form(BaseModel, extra="forbid"):
    """A request's body. It can hold nothing but the fields that its route names."""


class Next(BaseModel):
    """Where the page goes after an action. With no address, it loads itself again."""

    address: str | None = None


def render(template: str, **values: object) -> str:
    return str(markup.finished(_make_environment().get_template(template).render(values)))


def respond(template: str, **values: object) -> HTMLResponse:
    return HTMLResponse(render(template, **values))


@cache
def _make_environment() -> Environment:
    jinja = markup.environment().overlay(loader=FileSystemLoader([_TEMPLATES, markup.TEMPLATES]))
    jinja.filters = jinja.filters | {"counted": counted, "digest": digest, "shortest": shortest}
    jinja.filters |= {"amount": spell_amount, "spent": describe_spent, "reword": reword}
    jinja.filters |= {"planned_answers": describe_attempts, "planned_calls": describe_calls}
    jinja.globals = jinja.globals | {"root": get_root}
    return jinja
