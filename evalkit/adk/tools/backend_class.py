"""The class that `tools.backend` names, loaded and checked before anything is spent."""

import inspect
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from evalkit._util.errors import BadInput
from evalkit.adk.tools.isolation import Isolation
from evalkit.core.case import Case
from evalkit.parts import functions

KEY = "tools.backend"


@dataclass(frozen=True)
class BackendClass:
    kind: type
    takes_case: bool
    methods: frozenset[str]
    """The names of the tools that it answers."""
    isolation: Isolation = field(default_factory=Isolation, compare=False)

    @classmethod
    def load(cls, spec: str) -> Self:
        """After the agent, whose modules it may share."""
        source, _, name = spec.rpartition(":")
        module = _name_module(Path(source).resolve()) if source.endswith(".py") else None
        kind = functions.load(f"{module}:{name}" if module else spec, KEY)
        if not inspect.isclass(kind):
            raise BadInput(f"{KEY} must name a class, to be made anew for each attempt: {spec}.")
        if not (_accepts(kind, None) or _accepts(kind)):
            raise BadInput(f"{KEY}: {kind.__name__} must take one argument, the case, or none.")
        for enter, leave in (("__enter__", "__exit__"), ("__aenter__", "__aexit__")):
            if hasattr(kind, enter) != hasattr(kind, leave):
                raise BadInput(f"{KEY}: {kind.__name__} needs both {enter} and {leave}.")
        listed = getattr(kind, "real_tools", None)
        is_list = isinstance(listed, list | tuple | set) and all(type(n) is str for n in listed)
        if not (listed is None or is_list):
            raise BadInput(f'{KEY}: {kind.__name__}.real_tools must be a list, as in ["find_*"].')
        public = (each for each in dir(kind) if not each.startswith("_") and each != "snapshot")
        methods = frozenset(each for each in public if callable(getattr(kind, each)))
        return cls(kind, _accepts(kind, None), methods)

    @property
    def name(self) -> str:
        return self.kind.__name__

    @property
    def real_tools(self) -> Collection[str] | None:
        """Patterns of the real tools that act only on it. `None` if it does not say."""
        return getattr(self.kind, "real_tools", None)

    @property
    def has_snapshot(self) -> bool:
        return hasattr(self.kind, "snapshot")

    @property
    def is_context_manager(self) -> bool:
        return hasattr(self.kind, "__enter__") or hasattr(self.kind, "__aenter__")

    def make(self, case: Case) -> Any:
        """It gets a copy, since it may keep a part of the case as its state."""
        if not self.takes_case:
            return self.kind()
        return self.kind(case.model_copy(update={"id": case.original_id}, deep=True))


def _accepts(kind: type, *args: object) -> bool:
    try:
        inspect.signature(kind).bind(*args)
    except (TypeError, ValueError):
        return False
    return True


def _name_module(file: Path) -> str | None:
    """The name under which the agent has imported the file, or would.

    A second copy of the module would have context variables that the real tools never read. So
    might an earlier exam's copy, which is dropped.
    """
    for name, module in list(sys.modules.items()):
        held = getattr(module, "__dict__", {})
        if name.rpartition(".")[2] == file.stem and _is_at(held.get("__file__"), file):
            return name
        if name.startswith(f"{file.stem}_") and _is_at(held.get("__file__"), file):
            del sys.modules[name]
        in_folder = name.rpartition(".")[2] == file.parent.name and file.is_file()
        if in_folder and any(_is_at(each, file.parent) for each in held.get("__path__", ())):
            return name if file.stem == "__init__" else f"{name}.{file.stem}"
    return None


def _is_at(place: str | None, path: Path) -> bool:
    return bool(place) and Path(str(place)).resolve() == path
