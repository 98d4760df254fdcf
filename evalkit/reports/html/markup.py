"""The templates. Whatever they are given is escaped, unless it is already `Markup`."""

import json
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import jinja2
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket, FileSystemBytecodeCache
from markupsafe import Markup

from evalkit._util import phrases
from evalkit._util.terminal import printable

TEMPLATES = Path(__file__).parent / "templates"
LONGEST_TEXT = 20_000


def render(template: str, **values: object) -> Markup:
    return finished(environment().get_template(template).render(values))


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
        bytecode_cache=_compiled(),
    )
    jinja.filters.update(percent=percent, score=score, number=number, clip=clip, data=data)
    return jinja


def _compiled() -> FileSystemBytecodeCache | None:
    """Compiling the templates takes longer than a small report, so it is kept as Python's is."""
    folder = Path(__file__).parent / "__pycache__"
    if sys.dont_write_bytecode or not os.access(folder, os.W_OK):
        return None
    return _BestEffortCache(str(folder), f"jinja-{jinja2.__version__}-%s.cache")


class _BestEffortCache(FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def percent(share: float | None) -> str:
    return "–" if share is None else phrases.percent(share)


def score(value: float | None) -> str:
    return "–" if value is None else f"{value:.2f}"


def number(value: int) -> str:
    return f"{value:,}"


def clip(text: str) -> str:
    if (more := len(text) - LONGEST_TEXT) <= 0:
        return text
    return f"{text[:LONGEST_TEXT]}… [{more:,} more characters are in results.jsonl]"


def data(value: object) -> str:
    return clip(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
