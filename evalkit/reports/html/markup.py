"""The templates. Whatever they are given is escaped, unless it is already `Markup`."""

import json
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
_COMPILED = Path(__file__).parent / "__pycache__"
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
        bytecode_cache=_BestEffortCache(str(_COMPILED), f"jinja-{jinja2.__version__}-%s.cache"),
    )
    jinja.filters.update(percent=percent, score=score, number="{:,}".format, clip=clip, data=data)
    return jinja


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
    return clip(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
