"""The templates. Whatever they are given is escaped, unless it is already `Markup`."""

import json
import sys
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import cache
from hashlib import sha256
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import jinja2
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket, FileSystemBytecodeCache
from markupsafe import Markup

from evalkit._util import phrases
from evalkit._util.terminal import printable
from evalkit.core.text_ids import make_heading
from evalkit.store.attachments import name_attachments
from evalkit.store.records import FORMAT

TEMPLATES = Path(__file__).parent / "templates"
_COMPILED = Path(__file__).parent / "__pycache__"
_BODY = Markup("<!-- body -->")
LONGEST_TEXT = 20_000

Wrap = Callable[..., str]
"""Makes a whole page of a body. It takes the arguments of `document`."""


def document(
    title: str, body: Markup, *, simulated: bool = False, created: datetime | None = None
) -> str:
    """A whole page, which needs no other file."""
    script = (TEMPLATES / "script.js").read_text("utf-8")
    frame = render(
        "document.html",
        title=title,
        body=_BODY,
        simulated=simulated,
        created=created,
        format=FORMAT,
        style=Markup((TEMPLATES / "style.css").read_text("utf-8")),
        script=Markup(script),
        # Only this script may run, even if a world forgets to escape what it draws.
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )
    return str(frame).replace(_BODY, body)


def render(template: str | Path, **values: object) -> Markup:
    """Takes the name of one of `TEMPLATES`, or the path of a feature's own."""
    if isinstance(template, Path):
        return finished(_add_folder(template.parent).get_template(template.name).render(values))
    return finished(environment().get_template(template).render(values))


def load_macros(template: str) -> Any:
    return environment().get_template(template).module


def finished(html: str) -> Markup:
    """Spells out control characters, which could hide text or turn it round."""
    return Markup(printable(html.replace("\r\n", "\n")))


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_BestEffortCache(str(_COMPILED), f"jinja-{jinja2.__version__}-%s.cache"),
    )
    jinja.filters.update(percent=percent, score=score, number="{:,}".format, clip=clip, data=data)
    jinja.filters.update(money=phrases.money, heading=make_heading)
    return jinja


@cache
def _add_folder(folder: Path) -> Environment:
    return environment().overlay(loader=FileSystemLoader([folder, TEMPLATES]))


class _BestEffortCache(FileSystemBytecodeCache):
    """Compiling the templates takes longer than a small report, so it is kept as Python's is."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        if not sys.dont_write_bytecode:
            with suppress(OSError):
                super().dump_bytecode(bucket)


def percent(share: float | None) -> str:
    return "–" if share is None else phrases.percent(share)


def score(value: float | None) -> str:
    return "–" if value is None else f"{value:.2f}"


def clip(text: str) -> str:
    if (more := len(text) - LONGEST_TEXT) <= 0:
        return text
    return f"{text[:LONGEST_TEXT]}… [{more:,} more characters are in results.jsonl]"


def data(value: object) -> str:
    value = name_attachments(value)
    return clip(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def link_case(case: str, repeat: int = 0, *, kind: str = "case") -> str:
    """As in `case=p1&repeat=2`, which is an element's id and follows a `#`."""
    return f"{kind}={quote(case, safe='')}" + (f"&repeat={repeat + 1}" if repeat else "")


def link_report(run_dir: str) -> str:
    """Relative, to survive a move of the runs folder."""
    return f"../{quote(PurePath(run_dir).name)}/report.html"
