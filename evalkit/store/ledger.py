"""The record of installs and rollbacks, kept beside the instructions with every text they met."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from glob import escape
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from pydantic import BaseModel, Field

from evalkit._util.errors import BadInput
from evalkit._util.formats import read_stored
from evalkit.store.records import FORMAT

HOME = ".evalkit"
LOG = "installs.json"

Copy = Annotated[str, Field(pattern=r"^[0-9a-f]+\.txt$")]


class FileChange(BaseModel):
    """What became of one file. A text is given by the name of its copy, and no file by `None`."""

    agent: str
    file: str = Field(pattern=r"^[^/\\]+$")
    before: Copy | None
    after: Copy | None
    baseline: Copy | None = None
    """The text that the gate measured the winner against."""
    own: Copy | None = None
    """The agent's own text at the install. Empty where it has a function to fall back on."""
    in_code: Copy | None = None
    """The new text, where it is in the agent's own files and so needs none here."""


class SourceChange(BaseModel):
    """An edit of one of the agent's own files."""

    path: Path
    """From the folder of the instructions, so that it holds in another checkout."""
    before: Copy
    after: Copy


class Entry(BaseModel):
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    app: str
    run_id: str
    run_dir: Path
    runs_dir: Path
    """Where the MLflow database with its alias is, unless a server is named."""
    decision: str | None
    forced: bool
    simulated: bool
    changes: list[FileChange]
    sources: list[SourceChange] = []
    undoes: int | None = None
    """For a rollback, the index of the install that it takes back."""


class _Log(BaseModel):
    format: int = FORMAT
    entries: list[Entry]


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.log = folder / HOME / LOG

    def entries(self) -> list[Entry]:
        if not self.log.exists():
            return []
        refusal = f"{self.log} is damaged. Mend it, or move it away."
        return read_stored(self.log, _Log, "the record of installs", refusal=refusal).entries

    def active_installs(self) -> dict[int, Entry]:
        """The installs that have not been rolled back, by index, oldest first."""
        entries = self.entries()
        undone = {entry.undoes for entry in entries}
        return {
            n: each for n, each in enumerate(entries) if each.undoes is None and n not in undone
        }

    def last_change(self, file: str) -> FileChange | None:
        changes = (change for entry in reversed(self.entries()) for change in entry.changes)
        return next((change for change in changes if change.file == file), None)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """The right to change the files, which one process has at a time."""
        try:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.log.with_name(".lock")):
                yield
        except OSError as error:
            raise BadInput(
                f"Cannot change {self.folder}: {error.strerror} ({error.filename}). "
                "Mend that, or set install.path."
            ) from None

    def copy(self, name: str) -> Path:
        return self.log.with_name(name)

    def keep(self, content: bytes) -> str:
        """Stores a copy, byte for byte, and gives its name."""
        name = f"{hashlib.sha256(content).hexdigest()[:16]}.txt"
        _replace({self.copy(name): content})
        return name

    def keep_current(self, file: str) -> str | None:
        path = self.folder / file
        return self.keep(path.read_bytes()) if path.exists() else None

    def locate(self, source: SourceChange) -> Path:
        return Path(os.path.normpath(self.folder.resolve() / source.path))

    def apply(self, entry: Entry, replaces: int | None = None) -> Callable[[], None]:
        """Records the entry, and makes each of its files what it says. Returns the way back.

        `replaces` is the index of an entry that this one completes.
        """
        entries = self.entries()
        if replaces is None:
            entries.append(entry)
        else:
            entries[replaces] = entry
        copies = {self.folder / each.file: each.after for each in entry.changes}
        copies |= {self.locate(each): each.after for each in entry.sources}
        files = {path: self.copy(c).read_bytes() if c else None for path, c in copies.items()}
        record = {self.log: f"{_Log(entries=entries).model_dump_json(indent=2)}\n".encode()}
        before = {path: path.read_bytes() if path.exists() else None for path in files | record}
        # In this order, whatever a crash leaves half done is put right by `task=rollback`.
        _replace({**record, **files} if entry.undoes is None else {**files, **record})
        return partial(_replace, before)


def _replace(contents: Mapping[Path, bytes | None]) -> None:
    """Writes every file before it replaces any, so that a full disk changes nothing.

    A link is followed and a file's permissions stay, since a deployment may rest on either.
    """
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            if content is not None:
                drafts[path] = path.resolve().with_name(f".{uuid.uuid4().hex}.tmp")
                with drafts[path].open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                if path.exists():
                    shutil.copymode(path, drafts[path])
        for path in contents:
            if path in drafts:
                drafts[path].replace(path.resolve())
                # Python would miss an edit of the same size that is made within the same second.
                for compiled in path.parent.glob(f"__pycache__/{escape(path.stem)}.*.pyc"):
                    compiled.unlink(missing_ok=True)
            else:
                path.unlink(missing_ok=True)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
