"""Where a run is made: where it was asked for, or on a worker of a cluster."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit.store.folder import RunFolder
from evalkit.store.records import Manifest


@dataclass(frozen=True)
class Placement:
    """The defaults are for a run that is made where it was asked for."""

    copied: tuple[Path, Path] | None = None
    """This node's copy of the working folder, and the driver's original."""
    commit: str | None = None
    """That of the original, since a copy is no repository."""
    begun: RunFolder | None = None
    """What a worker that died has left of this very job."""
    uploads: bool = True
    """False where the driver feeds MLflow."""
    on_append: Callable[[RunFolder], None] | None = None

    def as_on_driver(self, data: Any) -> Any:
        """JSON data with the driver's paths, so that the run can be resumed and judged there."""
        return move_paths(data, *self.copied) if self.copied else data

    def adapt(self, manifest: Manifest) -> Manifest:
        config, commit = self.as_on_driver(manifest.config), self.commit or manifest.commit
        return manifest.model_copy(update={"config": config, "commit": commit})


PLACEMENT = ContextVar("placement", default=Placement())  # noqa: B039  # it is frozen


def move_paths(data: Any, old: Path, new: Path) -> Any:
    """JSON data in which the paths under one folder are under another."""
    if isinstance(data, dict):
        return {key: move_paths(each, old, new) for key, each in data.items()}
    if isinstance(data, list):
        return [move_paths(each, old, new) for each in data]
    if isinstance(data, str) and f"{data}/".startswith(f"{old}/"):
        return f"{new}{data.removeprefix(str(old))}"
    return data
