"""The draft of the instruction: a folder of AGENT.txt files, as `instruction=` reads it."""

from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.files import write_text
from evalkit.core.text_ids import TextId
from evalkit.store.records import Instructions
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.guard import Conflict, NotFound
from evalkit_plugins.workbench.jobs import NewJob
from evalkit_plugins.workbench.project import Project

HANDED = "draft"
"""The folder in which a job has its copy."""


@dataclass(frozen=True)
class Draft:
    folder: Path
    project: Project

    def read(self) -> Instructions:
        """A text that has no file is the live one."""
        files = {name: self._locate(name) for name in self.project.live}
        edited = {n: p.read_text("utf-8", "replace") for n, p in files.items() if p.is_file()}
        return self.project.live | edited

    def is_changed(self) -> bool:
        return any(text.strip() != self.project.live[n].strip() for n, text in self.read().items())

    def save(self, name: str, text: str, replaces: str | None) -> str:
        """`replaces` is the digest of the text that was edited. Returns that of the new one."""
        if name not in self.project.live:
            raise NotFound("The agent no longer has that instruction. Copy your text, and reload.")
        with FileLock(self.folder.with_name(".lock")):
            current = self.read()[name]
            if replaces not in (None, digest(current)) and text != current:
                raise Conflict(
                    "This text was changed in another tab or editor, so yours is not saved."
                )
            if text == self.project.live[name]:
                self._locate(name).unlink(missing_ok=True)
            else:
                write_text(self._locate(name), text)
            return digest(self.read()[name])

    def hand_to(self, job: NewJob, instead: Instructions | None = None) -> str:
        """Gives the job a copy, or other texts `instead`. Returns the override that names them."""
        own, live = self.project.own, self.project.live
        for name, text in (live | instead if instead else self.read()).items():
            if not text.strip():
                raise BadInput(f"In the draft, {TextId.parse(name).describe()} is empty. Write it.")
            if text != own.get(name) or text != live.get(name):
                job.write(f"{HANDED}/{name}.txt", text)
        return spell("instruction", job.path / HANDED)

    def _locate(self, name: str) -> Path:
        return self.folder / f"{name}.txt"
