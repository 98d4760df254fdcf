"""All that evalkit prints. Users' and models' text is never read as markup or escape codes."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from evalkit._util.redaction import redact

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPE_WIDTH = 160

_silent = ContextVar("silent", default=False)


def plain(text: object, style: str = "") -> Text:
    """Text that is safe to show: control characters are spelt out, and keys are masked."""
    return Text(printable(redact(str(text))), style=style)


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: object = "", style: str = "") -> None:
    """A line that is never wrapped, so that paths and commands can be copied."""
    _console().print(text if isinstance(text, Text) else plain(text, style), soft_wrap=True)


def warn(text: object) -> None:
    """Prints it with keys masked and control characters spelt out."""
    _console(stderr=True).print(plain(text, "yellow"), soft_wrap=True)


def complain(text: object) -> None:
    _console(stderr=True).print(plain(text, "red"), soft_wrap=True)


def show(renderable: RenderableType) -> None:
    _console().print(renderable)


def table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        grid.add_column(plain(header), overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    console = _console()
    if console.is_terminal:
        console.print(grid)
    else:
        lines = console.render_lines(grid, pad=False)
        say("\n".join("".join(segment.text for segment in line).rstrip() for line in lines))


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """A bar that vanishes when done and never shows in a pipe. It yields its `advance`."""
    console = _console()
    if not console.is_terminal or console.quiet:
        yield lambda: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    title = TextColumn("{task.description}", markup=False)
    columns = (title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task(printable(label), total=total)
        yield lambda: bar.advance(task)


@contextmanager
def silenced() -> Iterator[None]:
    token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(token)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """`| head` has seen enough. Rich would exit 1, but the run still has results to store."""
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())


def _console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    return _Console(
        file=stream,
        width=None if stream.isatty() else _PIPE_WIDTH,
        markup=False,
        emoji=False,
        highlight=False,
        quiet=_silent.get(),
    )
