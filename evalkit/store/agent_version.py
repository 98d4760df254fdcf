"""An agent's version: all of the agent that a result depends on, as a run keeps it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from evalkit._util.digest import digest
from evalkit.core.text_ids import TextId

UNVERSIONED = "An earlier release kept no version of the agent, so changes could not be checked"


class OwnFile(BaseModel):
    """What `task=install` needs to know of one of the agent's files."""

    path: Path
    code: str
    """A digest without the agent's instructions and its models' names, which an install changes."""


class AgentVersion(BaseModel):
    """Digests by name, except that `models` holds the models' names."""

    agent: str = ""
    """The name of the root agent."""
    files: dict[str, str] = {}
    texts: dict[str, str] = {}
    """Instructions and tools' descriptions, as `core.text_ids` names them."""
    models: dict[str, str] = {}
    generation: dict[str, str] = {}
    """Each agent's `generate_content_config`."""
    tools: dict[str, str] = {}
    stubs: dict[str, str] = {}
    backend: dict[str, str] = {}
    """The class that `tools.backend` names, with its code and data files."""
    on_disk: dict[str, OwnFile] = {}
    """No part of the version, which is the same in every checkout."""

    @property
    def id(self) -> str:
        return digest(self.model_dump(exclude={"on_disk"}, exclude_defaults=True))

    def list_changes(self, now: Self) -> list[str]:
        """Phrases for what differs, as in "tools/price.py" and "the stub of refund"."""
        models = (
            f"the model of {name} (from {self.models[name]} to {now.models[name]})"
            for name in _differing(self.models, now.models)
            if name in self.models and name in now.models  # else its instruction tells of it
        )
        files = list(_differing(self.files, now.files))
        # A backend that imports the agent has its files too, named from a folder further up.
        same = tuple(f"/{name}" for name in files)
        backend = (n for n in _differing(self.backend, now.backend) if not n.endswith(same))
        return [
            *models,
            *files,
            *(TextId.parse(name).describe() for name in _differing(self.texts, now.texts)),
            *(f"the settings of {n}'s model" for n in _differing(self.generation, now.generation)),
            *(f"the declaration of {name}" for name in _differing(self.tools, now.tools)),
            *(f"the stubs of {name}" for name in _differing(self.stubs, now.stubs)),
            *(f"the backend's {name}" for name in backend),
        ]


def _differing(old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    return (name for name in old | new if old.get(name) != new.get(name))
