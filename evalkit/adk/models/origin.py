"""Says whose model a name is and what sets it, so that a message can point there."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evalkit._util.phrases import listed
from evalkit.core.usage import Role


@dataclass(frozen=True)
class Origin:
    role: Role
    agent: str = ""
    key: str = ""
    """The setting that names the model. Empty where the user's agent does."""
    source: Path | None = None
    """The folder or file of the user's agent."""

    def explain(self, model: str) -> str:
        group = "model" if self.role == "agent" else self.role
        whose = {"agent": f"agent {self.agent}", "user": "simulated user"}.get(self.role, self.role)
        said = f"It is the model of the {whose}, set by {self.key or self._place(model)}."
        if self.key.startswith((f"{group}.", "default_model", "baseline_model.")):
            return said
        return f"{said} Change it there, or choose another with {group}=gemini {group}.name=NAME."

    def _place(self, model: str) -> str:
        name = re.compile(rf"(?<![\w.-]){re.escape(model)}(?![\w.-])")
        lines = [
            f"{os.path.relpath(path)}:{number}"
            for path in _source_files(self.source)
            for number, line in enumerate(path.read_text("utf-8", "replace").split("\n"), 1)
            if name.search(line.partition("#")[0])
        ]
        if lines:
            return listed(lines, 3)
        return "your agent's `model`, or a callback or tool that changes it"


def _source_files(source: Path | None) -> Iterator[Path]:
    if source is None:
        return
    if source.is_file():
        yield source
    for folder, folders, names in os.walk(source):
        folders[:] = sorted(each for each in folders if each[0] != "." and each != "site-packages")
        paths = (Path(folder, n) for n in sorted(names) if n.endswith((".py", ".yaml", ".env")))
        yield from (path for path in paths if os.access(path, os.R_OK))
