"""Finds where in the user's code an exception arose, and says so."""

import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType

from evalkit._util.errors import describe
from evalkit._util.exits import Exited
from evalkit.core.transcript import Crash

SiteOf = Callable[[FrameType], str | None]
"""Names the tool, callback or other part that a frame belongs to, if it marks one."""

LONG_MESSAGE = 200

_FRAMEWORK = {"evalkit", "evalkit_plugins", "google", "opentelemetry", "pydantic"}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def locate(error: BaseException, site_of: SiteOf = lambda frame: None) -> Crash:
    """The exception's type, the innermost site that it passed, and its place in the user's code."""
    chain = _unwrap(error)
    steps = [step for each in chain for step in traceback.walk_tb(each.__traceback__)]
    sites = [(n, site) for n, (frame, _) in enumerate(steps) if (site := site_of(frame))]
    start, site = sites[-1] if sites else (0, "")
    foreign = [
        (frame.f_code.co_filename, line) for frame, line in steps[start:] if _is_foreign(frame)
    ]
    own = [place for place in foreign if _LIBRARY_FOLDERS.isdisjoint(Path(place[0]).parts)]
    # Where the user's code is itself installed as a library, it is the first that was called.
    file, line = own[-1] if own else next(iter(foreign), ("", 0))
    return Crash(type=type(chain[-1]).__name__, site=site, file=shorten_path(file), line=line)


def explain(error: BaseException, crash: Crash | None = None) -> str:
    """As in `KeyError: 'day' (tool plan, shop/agent.py, line 6)`."""
    crash, said = crash or locate(error), describe(find_cause(error))
    if not (place := name_place(crash)):
        return said
    if len(said) <= LONG_MESSAGE and "\n" not in said:
        return f"{said} ({place})"
    # Reports cut a long reason short, and the place must survive that.
    kind, _, message = said.partition(": ")
    return f"{kind} ({place}): {message}"


def explain_exit(error: SystemExit) -> str:
    """For an exit outside any attempt, as in a world or a loop, which ends the command."""
    return f"Stopped by {explain(error)}. Code that evalkit calls must not exit."


def name_place(crash: Crash) -> str:
    return ", ".join(filter(None, [crash.site, crash.file and f"{crash.file}, line {crash.line}"]))


def find_cause(error: BaseException) -> BaseException:
    """The exception itself, without what asyncio, ADK or evalkit wrapped it in."""
    return _unwrap(error)[-1]


def shorten_path(file: str) -> str:
    """From the working folder, so that a crash reads the same in every checkout."""
    path, here = Path(file), Path.cwd()
    return path.relative_to(here).as_posix() if path.is_relative_to(here) else file


def _unwrap(error: BaseException) -> list[BaseException]:
    """The exception and those that it stands for, the outermost first."""
    if isinstance(error, BaseExceptionGroup):  # from work done in parallel
        return [error, *_unwrap(error.exceptions[0])]
    if isinstance(error, Exited):
        return [error, *_unwrap(error.cause)]
    if error.__cause__ and _is_from_plugin_manager(error):
        return [error, *_unwrap(error.__cause__)]
    return [error]


def _is_from_plugin_manager(error: BaseException) -> bool:
    """ADK raises a `RuntimeError` in place of whatever an App's plugin raised."""
    modules = [_module_of(frame) for frame, _ in traceback.walk_tb(error.__traceback__)]
    return modules[-1:] == ["google.adk.plugins.plugin_manager"]


def _is_foreign(frame: FrameType) -> bool:
    package = _module_of(frame).partition(".")[0]
    generated = frame.f_code.co_filename.startswith("<")
    return not (generated or package in _FRAMEWORK or package in sys.stdlib_module_names)


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
