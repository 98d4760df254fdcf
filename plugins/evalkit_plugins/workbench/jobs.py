"""Commands in processes of their own, which outlive a closed tab and the workbench itself.

Each has a folder with what it was given and what it printed, so nothing rests on memory.
"""

from __future__ import annotations

import fcntl
import json
import os
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from evalkit._util.errors import BadInput
from evalkit._util.files import write_text
from evalkit.parts.registry import installed
from evalkit.store.folder import RunFolder
from evalkit.store.locate import stored_runs
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.guard import Conflict, NotFound

Kind = str
"""One word, such as `exam`. A job of any kind that is not in `_SIDE_BY_SIDE` counts as paid."""

_RECORD, _REPORT, _LOCK = "job.json", "outcome.json", ".running.lock"
_OUTPUT, _ERRORS, _STOPPED = "output.txt", "errors.txt", "stopped"
_LONGEST_OUTPUT = 20_000
_TIME = "%Y%m%d-%H%M%S-%f"
_SIDE_BY_SIDE = {
    "plan": 1,
    "estimate": 3,
    "verify": 1,
    "install": 1,
    "rollback": 1,
    "ui": 1,
    "ask": 4,
}
"""How many of each may run beside the one paid job. They cost nothing, or one answer: that is
shown while its command is still writing to MLflow, and the next may follow."""


class JobRecord(BaseModel):
    kind: Kind
    arguments: list[str]
    pid: int = 0
    run: str | None = None
    """The folder of the earlier run that it acts on."""
    after: str | None = None
    """The dry run whose cost was shown for it."""
    baseline: str | None = None
    """For a draft's exam, that of the live instruction."""
    inputs: str = ""
    """A hash of all that it rests on, by which to tell whether its result still holds."""


@dataclass(frozen=True)
class Job:
    path: Path
    record: JobRecord

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def command(self) -> str:
        return spell_command(self.record.arguments)

    def is_running(self) -> bool:
        """The process holds the lock until it ends, however it ends."""
        with (self.path / _LOCK).open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def stop(self) -> None:
        if self.is_running():  # or else the id may be another process's by now
            (self.path / _STOPPED).touch()
            with suppress(ProcessLookupError):
                os.kill(self.record.pid, signal.SIGTERM)

    def was_stopped(self) -> bool:
        return (self.path / _STOPPED).exists()

    def began_before(self, time: datetime) -> bool:
        return self.id < f"{time.astimezone(UTC):{_TIME}}"

    def made(self, folder: RunFolder) -> bool:
        return any(f"{self.id}/{_REPORT}" in each for each in folder.manifest.overrides)

    def read_report(self) -> dict[str, Any] | None:
        """`None` while it runs, and if it was refused or killed."""
        path = self.path / _REPORT
        return json.loads(path.read_bytes()) if path.exists() else None

    def read_output(self) -> str:
        return self._read_end(_OUTPUT)

    def read_errors(self) -> str:
        return self._read_end(_ERRORS)

    def _read_end(self, name: str) -> str:
        return (self.path / name).read_text("utf-8", "replace")[-_LONGEST_OUTPUT:].strip()


@dataclass(frozen=True)
class NewJob:
    path: Path
    kind: Kind
    environment: dict[str, str]

    def write(self, name: str, text: str) -> Path:
        """Keeps an input as it is now, since a resume must find it unchanged."""
        write_text(self.path / name, text)
        return self.path / name

    def add_partner(self, kind: Kind) -> NewJob:
        """A second command of the same paid job, as the live side is of a draft's exam."""
        return replace(self, path=self.path.with_name(_make_name(kind)), kind=kind)

    def start(
        self,
        arguments: list[str],
        run: str | None = None,
        after: str | None = None,
        baseline: str | None = None,
        inputs: str = "",
    ) -> Job:
        self.path.mkdir(parents=True, exist_ok=True)
        # The project's own reports are of its exam, and may be what CI reads.
        reports = [spell("report.json", self.path / _REPORT), "report.junit=null"]
        with (
            (self.path / _LOCK).open("wb") as lock,
            (self.path / _OUTPUT).open("wb") as output,
            (self.path / _ERRORS).open("wb") as errors,
        ):
            fcntl.flock(lock, fcntl.LOCK_EX)
            process = subprocess.Popen(
                [sys.executable, "-m", "evalkit", *arguments, *reports],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                env=self.environment,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie
        record = JobRecord(
            kind=self.kind,
            arguments=arguments,
            pid=process.pid,
            run=run,
            after=after,
            baseline=baseline,
            inputs=inputs,
        )
        self.write(_RECORD, record.model_dump_json(indent=2) + "\n")
        return Job(self.path, record)


class Jobs:
    def __init__(self, runs_dir: Path) -> None:
        self._runs_dir, self._home = runs_dir, runs_dir / "workbench"
        # As it is before an agent's .env is loaded, so that each command reads that file afresh.
        self._environment = dict(os.environ)

    @contextmanager
    def prepare(self, kind: Kind) -> Iterator[NewJob]:
        """Refuses a second paid job. The locks are files, so they hold for every workbench."""
        most = _SIDE_BY_SIDE.get(kind)
        with FileLock(self._home / f".{kind if most else 'paid'}.lock"):
            if most and sum(job.is_running() for job in self.list_all(kind)) >= most:
                raise Conflict(
                    "That is running already, perhaps from another tab. Reload the page."
                )
            if not most and (busy := self.describe_paid()):
                raise Conflict(
                    f"{busy} Only one paid job runs at a time. Wait for it, or stop it first."
                )
            yield NewJob(self._home / _make_name(kind), kind, self._environment)

    def list_paid(self) -> list[Job]:
        """The commands of the paid job that is running, if one is."""
        paid = (job for job in self.list_all() if job.record.kind not in _SIDE_BY_SIDE)
        return [job for job in paid if job.is_running()]

    def describe_paid(self) -> str:
        """A sentence on what is spending money now, even from a terminal. Empty if nothing is."""
        if self.list_paid():
            return "Another job is running, perhaps from another tab. You can watch it under Runs."
        for folder in reversed(stored_runs(self._runs_dir)):
            with suppress(BadInput, OSError):  # another run's folder is damaged
                if folder.is_live() and not installed().find_task(folder.manifest.task).converses:
                    return f"The run {folder.manifest.name} is going on in a terminal."
        return ""

    def stop(self, job: Job) -> None:
        """With its partner, if it has one."""
        paid = self.list_paid()
        for each in paid if job in paid else [job]:
            each.stop()

    def list_all(self, *kinds: Kind) -> Iterator[Job]:
        """Newest first. With no kinds, those of every kind."""
        for path in sorted(self._home.glob(f"*/{_RECORD}"), reverse=True):
            if not kinds or path.parent.name.split("-", 3)[-1] in kinds:
                with suppress(OSError, ValidationError):
                    yield Job(path.parent, JobRecord.model_validate_json(path.read_bytes()))

    def find_latest(self, *kinds: Kind) -> Job | None:
        return next(self.list_all(*kinds), None)

    def get(self, job_id: str | None, *kinds: Kind) -> Job:
        """By looking through them, so that no request's text becomes a path."""
        if job := next((each for each in self.list_all(*kinds) if each.id == job_id), None):
            return job
        raise NotFound("The workbench has no record of that. Start it again.")

    def find_run(self, job: Job) -> RunFolder | None:
        """The one that the job made, once it has made one."""
        for folder in reversed(stored_runs(self._runs_dir)):
            with suppress(BadInput):  # another run's folder is damaged
                if job.made(folder):
                    return folder
        return None


def _make_name(kind: Kind) -> str:
    return f"{datetime.now(UTC):{_TIME}}-{kind}"


def spell_command(arguments: list[str]) -> str:
    """For a shell. Double quotes spare a reader the escapes of single ones within them."""
    words = (
        f'"{each}"' if "'" in each and not set(each) & set('"$`\\!') else shlex.quote(each)
        for each in arguments
    )
    return " ".join(["python -m evalkit", *words])
