"""The run folder, which is the truth about a run. Everything else is rebuilt from it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from evalkit._util.errors import BadInput, Halt
from evalkit._util.files import write_pieces
from evalkit._util.formats import read_run_file
from evalkit._util.redaction import redact, redact_json
from evalkit.store.attachments import Attachments, LostAttachment
from evalkit.store.history import History
from evalkit.store.lines import Place, ResultsFile, encode
from evalkit.store.records import FORMAT, AttemptRecord, Manifest, Record
from evalkit.store.shared_values import MissingValue, SharedValues

MANIFEST = "run.json"
RESULTS = "results.jsonl"
CONSULTED = "consulted.json"

LIVE_TOOLS = "live_tools.json"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.attachments = Attachments(self.path)
        self.on_append: Callable[[RunFolder], None] | None = None
        """Called after each line that a journal writes."""

    @classmethod
    def create(cls, runs_dir: Path, manifest: Manifest) -> RunFolder:
        slug = re.sub(r"[^\w]+", "-", manifest.name, flags=re.ASCII).strip("-")[:60]
        stamp = manifest.created.astimezone().strftime("%Y%m%d-%H%M%S")
        folder = cls(runs_dir / f"{stamp}-{slug}-{manifest.id[:6]}")
        folder.write(MANIFEST, manifest.model_dump_json(indent=2) + "\n")
        return folder

    @cached_property
    def manifest(self) -> Manifest:
        refusal = f"{self.path} is no run folder: its {MANIFEST} is not ours."
        return read_run_file(self.path / MANIFEST, Manifest, "the run's manifest", refusal=refusal)

    def history(self) -> History:
        history = History(self.manifest)
        for line, place in self.lines(SharedValues()):
            history.add(line, place)
        return history

    def lines(self, shared: SharedValues, offset: int = 0) -> Iterator[tuple[Record, Place]]:
        """Each whole line from a byte offset on, with its place.

        `shared` holds the values of the lines before that offset, and gains those that follow.
        """
        if not (path := self.path / RESULTS).exists():
            return
        results = ResultsFile(path, shared, self.attachments)
        with path.open("rb") as file:
            file.seek(offset)
            for raw in file:
                if not raw.endswith(b"\n"):
                    return  # still being written, or cut short by a crash
                try:
                    line = results.decode(raw)
                    shared.add(line)
                except MissingValue as key:
                    raise BadInput(
                        f"{path} has lost the line that holds the shared value {key}. "
                        "Delete the lines that name it, and resume the run."
                    ) from None
                except LostAttachment as lost:
                    raise BadInput(
                        f"{lost} is missing or damaged. Copy it from the run's other copy, such as "
                        f"MLflow's, or delete the lines of {RESULTS} that name it and resume."
                    ) from None
                except (ValueError, LookupError, TypeError, AttributeError):
                    raise BadInput(
                        f"{path} is damaged at byte {offset}. Delete that line and resume the run."
                    ) from None
                yield line, Place(results, offset, offset + len(raw))
                offset += len(raw)

    def write(self, name: str, text: str | Iterable[str]) -> Path:
        """Keeps a file beside the results. Pieces are masked one by one, so none may cut a text."""
        mask = redact_json if name.endswith(".json") else redact
        try:
            write_pieces(self.path / name, map(mask, [text] if isinstance(text, str) else text))
        except OSError as error:
            raise _unwritable(self.path, error) from None
        return self.path / name

    @contextmanager
    def journal(self) -> Iterator[Journal]:
        """The right to append results, which one process has at a time."""
        lock = self.lock()
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise BadInput(f"{self.path} is still running. Let it end, or stop it.") from None
        try:
            with closing(Journal(self)) as journal:
                yield journal
        finally:
            lock.release()

    def has_consulted_test(self) -> bool:
        """Whether a gate has begun on the test split in this run."""
        return (self.path / CONSULTED).exists()

    def is_live(self) -> bool:
        try:
            with self.lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    def lock(self) -> FileLock:
        """Held while the run goes on."""
        return FileLock(self.path / ".running.lock", thread_local=False)


class Journal:
    """Appends to `results.jsonl`, and keeps a history in step with it."""

    def __init__(self, folder: RunFolder) -> None:
        self.history = History(folder.manifest)
        self._folder = folder
        self._size = 0
        self._shared = SharedValues()
        self._results = ResultsFile(folder.path / RESULTS, self._shared, folder.attachments)
        for line, place in folder.lines(self._shared):
            self.history.add(line, place)
            self._size = place.end
        self._file = self._results.path.open("ab", buffering=0)
        self._file.truncate(self._size)  # drops a half-written last line

    def append(self, line: Record) -> None:
        # Defaults are left out to keep large runs small, so a default may never change.
        fields = line.model_dump(mode="json", exclude_defaults=True)
        if isinstance(line, AttemptRecord):
            for note in self._shared.extract(fields["attempt"]):
                self.append(note)
        try:
            raw = encode(self._folder.attachments.extract({"type": line.type} | fields))
        except OSError as error:
            raise _unwritable(self._folder.path, error) from None
        # From the stored bytes, so that a report is the same whether made now or rebuilt later,
        # and before they are written, so that a line that cannot be read back never is.
        stored = self._results.decode(raw)
        try:
            written = 0
            while written < len(raw):
                written += self._file.write(raw[written:])
        except OSError as error:
            self._file.truncate(self._size)
            raise _unwritable(self._folder.path, error) from None
        place = Place(self._results, self._size, self._size + len(raw))
        self._size = place.end
        self._shared.add(stored)
        self.history.add(stored, place)
        if self._folder.on_append:
            self._folder.on_append(self._folder)

    def close(self) -> None:
        self._file.close()


class _LiveTools(BaseModel):
    """The `tools.live` of a run's latest resume, which its manifest, written once, cannot hold."""

    format: int = FORMAT
    live: list[str]


def keep_live_tools(folder: RunFolder, live: list[str] | None) -> None:
    """So that the next `resume=` does not run a tool which this one has stopped."""
    if live is not None and live != folder.manifest.config.get("tools", {}).get("live"):
        folder.write(LIVE_TOOLS, _LiveTools(live=live).model_dump_json() + "\n")


def read_live_tools(folder: RunFolder) -> list[str] | None:
    if not (path := folder.path / LIVE_TOOLS).exists():
        return None
    refusal = f"{path} is damaged. Delete it, and give tools.live on the command line."
    return read_run_file(path, _LiveTools, "the run's tools.live", refusal=refusal).live


def _unwritable(path: Path, error: OSError) -> Halt:
    return Halt(f"Cannot write in {path}: {error.strerror}.")
