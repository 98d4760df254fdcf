"""evalkit from Python: the command line's work, with the result as data."""

import asyncio
import os
import re
import threading
import warnings
from collections.abc import Coroutine, Iterator, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from evalkit._util import interrupts, quiet, shutdown
from evalkit._util.daemon_thread import DaemonThread
from evalkit._util.errors import BadInput, Exit, Halt
from evalkit.adk.models import credentials, dotenv_queue
from evalkit.cli import dispatch, isolation
from evalkit.config import compose
from evalkit.config.overrides import as_text
from evalkit.config.settings import Settings
from evalkit.core.expectations import MEND, describe_unchecked
from evalkit.core.verdict import Attempt
from evalkit.reports import stale
from evalkit.reports.stored import load_cases
from evalkit.store.lines import PackedAttempts
from evalkit.store.outcome import Outcome

_SERVICES = ("artifact_service", "memory_service", "session_service")
_WORD = re.compile(r"(?!(?:null|true|false|inf|nan)$)[a-z][\w./-]*", re.IGNORECASE | re.ASCII)


class _UnpackedWhenRead:
    """A field that holds a list of attempts, which stay compressed until someone asks for them."""

    def __get__(self, result: object, owner: type) -> list[Attempt]:
        if result is None:
            raise AttributeError("attempts")  # which tells `dataclass` that there is no default
        if isinstance(held := vars(result)["attempts"], PackedAttempts):
            held = vars(result)["attempts"] = held.unpack()
        return cast(list[Attempt], held)

    def __set__(self, result: object, attempts: list[Attempt] | PackedAttempts) -> None:
        vars(result)["attempts"] = attempts


@dataclass(frozen=True, repr=False)
class Result:
    exit_code: int
    """That of the command line: 0 done, 1 the answer is no, 3 incomplete."""
    report: dict[str, Any]
    """The JSON report."""
    attempts: _UnpackedWhenRead = _UnpackedWhenRead()
    """Each with its case, transcript and verdicts. After a loop or a gate, the candidate's."""

    @property
    def ok(self) -> bool:
        return self.exit_code == Exit.DONE

    @property
    def counts(self) -> dict[str, int]:
        """How many attempts passed, failed, ended in error and were skipped."""
        return dict(self.report.get("counts", {}))

    @property
    def unchecked(self) -> dict[str, int]:
        """Each kind of expectation that no chosen judge reads, with its number of cases."""
        return dict(self.report.get("unchecked", {}))

    @property
    def simulated(self) -> bool:
        """Whether a bundled world's stand-in answered, whose scores say nothing of a model."""
        return bool(self.report.get("model", {}).get("simulated"))

    @property
    def run_dir(self) -> Path | None:
        return Path(self.report["run_dir"]) if self.report.get("run_dir") else None

    def __repr__(self) -> str:
        return f"Result(exit_code={self.exit_code})"

    def __bool__(self) -> bool:
        # Or `assert evaluate(...)` could never fail.
        return self.ok


def evaluate(
    agent: object = None,
    *overrides: str,
    evalset: str | os.PathLike[str] | None = None,
    verbose: bool = False,
    **config: object,
) -> Result:
    """Examines an agent, or does any other task, and returns the result.

    `agent` is an ADK agent, `Workflow` or `App`, whatever `agent.path` takes, or `None` for the
    world's own. `evalset` is short for `world=evalset world.path=...`. The rest is config, as
    strings such as `"repeats=3"` or as values such as `repeats=3` and `limits={"calls": 100}`.
    It is laid over the working folder's `evalkit.yaml`, or over `config=FILE`; `config=False`
    reads neither.
    `artifact_service`, `memory_service` and `session_service` take ADK's services.

    Raises `BadInput` where the command line would exit 2. Failed cases raise nothing.
    """
    work = _evaluate(agent, overrides, evalset, config, verbose=verbose, caller_waits=True)
    with isolation.libraries:  # which waits for the threads of this call's event loop too
        return _beside_the_running_loop(work) if _has_running_loop() else interrupts.run(work)


async def evaluate_async(
    agent: object = None,
    *overrides: str,
    evalset: str | os.PathLike[str] | None = None,
    verbose: bool = False,
    **config: object,
) -> Result:
    """`evaluate` on the caller's event loop. Cancelling it leaves a run that can be resumed.

    Concurrent calls that would load different `.env` files take turns.
    """
    return await _evaluate(agent, overrides, evalset, config, verbose=verbose, caller_waits=False)


async def _evaluate(
    agent: object,
    overrides: tuple[str, ...],
    evalset: str | os.PathLike[str] | None,
    config: dict[str, object],
    *,
    verbose: bool,
    caller_waits: bool,
) -> Result:
    with isolation.libraries, isolation.silenced(verbose=verbose):
        settings = settings_for(agent, *overrides, evalset=evalset, **config)
        try:
            async with isolation.isolated(_dotenvs(settings), caller_waits=caller_waits):
                outcome = await dispatch.perform(settings, _given(agent, settings))
        except Halt as halt:
            outcome = Outcome(halt.code, {"stopped": str(halt)})
    if outcome.code == Exit.BAD_INPUT:  # found only on the way, such as a key that is refused
        raise BadInput(outcome.report.get("stopped") or "The set-up is wrong. Try task=doctor.")
    history = outcome.history
    attempts: PackedAttempts | list[Attempt] = history.pack(history.main) if history else []
    result = Result(int(outcome.code), load_cases(outcome.report), attempts)
    if result.unchecked:  # the terminal is silent here, and `ok` alone would not tell
        warnings.warn(f"{describe_unchecked(result.unchecked)} {MEND}", stacklevel=3)
    return result


def settings_for(
    agent: object = None,
    *overrides: str,
    evalset: str | os.PathLike[str] | None = None,
    **config: object,
) -> Settings:
    """The settings that a call of `evaluate` stands for."""
    quiet.stay_offline()
    services = {name: config.pop(name) for name in _SERVICES if name in config}
    line = [] if evalset is None else ["world=evalset", f"world.path={_spelt(evalset)}"]
    for override in overrides:
        if not isinstance(override, str):
            raise BadInput(f"An override is text such as 'repeats=3', not {override!r}.")
        line.append(override)
    for key, value in config.items():
        if key != "config" or value is not None:  # a caller's default must not hide the file
            line += _overrides(key, value)
    if _is_object(agent):
        line.append("agent=adk")  # or a world's simulator would answer for it
    elif agent is not None:
        line.append(f"agent.path={_spelt(agent)}")
    try:
        return compose.load(line).model_copy(update={"services": services})
    except BaseException:
        stale.remove_named(line)
        raise


def _dotenvs(settings: Settings) -> list[Path]:
    """The `.env` files that the task would load: the agent's, then the working folder's."""
    starts = [Path.cwd()]
    if settings.agent.path:
        from evalkit.adk.agents.loading import split

        source, _ = split(settings.agent.path)
        path = Path(source).expanduser().resolve()
        starts.insert(0, path if path.exists() else Path.cwd().joinpath(*source.split(".")))
    return list(dict.fromkeys(filter(None, map(credentials.find_dotenv, starts))))


def _given(agent: object, settings: Settings) -> object:
    if not _is_object(agent):
        return None
    if "agent.path" in settings.given:
        raise BadInput("Give an agent object or agent.path, not both.")
    return agent


def _is_object(agent: object) -> bool:
    return agent is not None and not isinstance(agent, str | os.PathLike)


def _overrides(key: str, value: object) -> Iterator[str]:
    """A dictionary is a section, in the shape in which a run stores its config."""
    if not isinstance(value, Mapping):
        yield f"{key}={_spelt(value)}"
        return
    if key == "judge":
        yield f"judge={_spelt(list(value))}"
    for name, each in value.items():
        yield from _overrides(key if name == "kind" else f"{key}.{name}", each)


def _spelt(value: object) -> str:
    """A value in Hydra's grammar. Text stays text, whatever it holds."""
    if isinstance(value, str | os.PathLike):
        text = str(os.fspath(value))
        return text if _WORD.fullmatch(text) else as_text(text)
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spelt, value))}]"
    if value is None or isinstance(value, bool | int | float):
        return "null" if value is None else str(value).lower()
    raise BadInput(
        f"Config cannot hold a {type(value).__name__}. Use text, numbers, paths, lists and dicts."
    )


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _beside_the_running_loop(work: Coroutine[Any, Any, Result]) -> Result:
    """In a thread, for a notebook. An interrupt here cancels the work there, and briefly waits."""
    started: Future[asyncio.Task[Result]] = Future()
    caller = threading.get_ident()

    async def main() -> Result:
        dotenv_queue.note_blocked(caller)
        started.set_result(task := asyncio.create_task(work))
        return await task

    with DaemonThread("evalkit") as thread:
        done: Future[Result] = thread.submit(interrupts.run, main())
        try:
            return done.result()
        finally:
            if not done.done():
                task = started.result()
                task.get_loop().call_soon_threadsafe(task.cancel)
                wait([done], timeout=shutdown.DEADLINE)
