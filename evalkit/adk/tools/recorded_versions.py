"""Which versions of an agent a folder of tool results was recorded with."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from evalkit._util.files import write_text
from evalkit._util.phrases import listed
from evalkit._util.redaction import redact_json
from evalkit.store.agent_version import AgentVersion


class RecordedVersions:
    def __init__(self, folder: Path, current: AgentVersion) -> None:
        self.id = current.id
        self._folder = folder
        self._current = current
        self._kept = False

    @cached_property
    def earlier(self) -> list[AgentVersion]:
        """Those of this agent that the folder held before this command added to it."""
        found = []
        for path in sorted(self._folder.glob("*.version")):
            with suppress(OSError, ValueError):
                found.append(AgentVersion.model_validate_json(path.read_bytes()))
        return [each for each in found if each.agent == self._current.agent]

    @cached_property
    def changes(self) -> str:
        """What differs from the nearest of them. Empty if one is the same, or there is none."""
        differences = (each.list_changes(self._current) for each in self.earlier)
        return listed(min(differences, key=len, default=[]), 5)

    def keep(self) -> None:
        if not self._kept and all(each.id != self.id for each in self.earlier):
            text = self._current.model_dump_json(exclude={"on_disk"}, indent=2)
            write_text(self._folder / f"{self.id}.version", redact_json(text) + "\n")
        self._kept = True
