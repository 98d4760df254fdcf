"""What `install.path` names: a folder of AGENT.txt files, or one file for one agent."""

import sys
import sysconfig
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evalkit._util.errors import BadInput
from evalkit.core.text_ids import TextId
from evalkit.parts.registry import installed

DEFAULT = Path("instructions")


@dataclass(frozen=True)
class Place:
    folder: Path
    file: str | None = None

    @classmethod
    def at(cls, path: Path | None) -> Self:
        """A path that does not exist yet is a file if its name has an extension."""
        path = (path or DEFAULT).absolute()
        is_file = path.is_file() or (bool(path.suffix) and not path.is_dir())
        return cls(path.parent, path.name) if is_file else cls(path)

    @property
    def path(self) -> Path:
        return self.folder / (self.file or "")

    def locate(self, name: str) -> Path:
        """The file of the text with this name."""
        return self.folder / (self.file or f"{name}.txt")

    def files(self, agents: Collection[str], others: Collection[str]) -> dict[str, str]:
        """The file name for each of these agents. `others` are the rest of their app."""
        if self.file is None:
            if odd := [agent for agent in agents if not TextId.parse(agent).is_file_name]:
                raise BadInput(f"{odd[0]!r} is no agent's name, so the run folder is damaged.")
            return {agent: f"{agent}.txt" for agent in agents}
        if len(agents) > 1:
            raise BadInput(
                f"{self.path} is one file, but the winner rewrites {' and '.join(agents)}. "
                "Set install.path to a folder."
            )
        if self.path.stem in others:
            raise BadInput(
                f"{self.path} is named for another agent than {next(iter(agents))}. "
                "Set install.path to another file, or to a folder."
            )
        return dict.fromkeys(agents, self.file)


def check_outside_packages(path: Path) -> None:
    real = (path.resolve(), path.parent.resolve())
    for package in _packages():
        if any(each.is_relative_to(package.resolve()) for each in real):
            raise BadInput(
                f"{path} is inside installed code ({package}), which an upgrade would overwrite. "
                "Set install.path to a place in your own project."
            )


def _packages() -> set[Path]:
    """Also those of evalkit and its plugins, which a checkout keeps outside site-packages."""
    parts = (offer.part for offers in installed().offers.values() for offer in offers.values())
    tops = {name.partition(".")[0] for name in (__name__, *(part.__module__ for part in parts))}
    folders = [each for top in tops for each in getattr(sys.modules.get(top), "__path__", ())]
    return set(map(Path, [*folders, sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]))
