"""Imports an agent's folder, so that two agents of one name never share a module."""

import importlib
import importlib.util
import site
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from evalkit._util.digest import digest
from evalkit.parts.functions import forget_module, import_spec

_added: set[Path] = set()
"""The folders that have been put on `sys.path` for the agents so far."""


def enter(*folders: Path) -> None:
    """Makes these folders importable in place of the earlier agents'."""
    earlier = _added - set(folders)
    sys.path[:] = [each for each in sys.path if each not in map(str, earlier)]
    for folder in folders:
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
            _added.add(folder)
    for name in _list_loaded() if earlier else ():
        offered = any((f / name).is_dir() or (f / f"{name}.py").is_file() for f in folders)
        if offered and (home := _home(name)) and home.parent in earlier and not _is_taken(name):
            forget_module(name)
    importlib.invalidate_caches()


def leave() -> None:
    """For when `sys.path` is restored."""
    _added.clear()


def module_at(path: Path) -> ModuleType:
    """A folder as a package, or a file as a module.

    It keeps its own name where it can, so that absolute imports and custom metrics reach the very
    objects that the agent uses.
    """
    name = path.name if path.is_dir() else path.stem
    if name in sys.modules and _home(name) == path:
        return sys.modules[name]
    if "." in name or _is_taken(name):
        name = f"agent_{digest(str(path))}"
        if name in sys.modules:
            return sys.modules[name]
    forget_module(name)
    source = path / "__init__.py" if path.is_dir() else path
    spec = importlib.util.spec_from_file_location(name, source) if source.is_file() else None
    if spec is None:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(path)]
    return import_spec(spec)


def forget_folder(folder: Path) -> None:
    """So that the next import reads the folder's code as it is then."""
    for name in _list_loaded():
        home = _home(name)
        if home and folder in (home, home.parent) and not _is_taken(name):
            forget_module(name)


def forget_files(files: Iterable[Path]) -> None:
    """The same for the packages that hold these, wherever they are."""
    wanted = set(map(str, files))
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        if getattr(module, "__dict__", {}).get("__file__") in wanted and not _is_taken(top):
            forget_module(top)


def location(spec: ModuleSpec | None) -> Path | None:
    """The folder or file that a module comes from."""
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place).resolve() if place else None


def _is_taken(name: str) -> bool:
    """By a library, which a folder called `email` or `google` must not displace."""
    if name in sys.stdlib_module_names or name == "evalkit":
        return True
    return any((Path(folder) / name).is_dir() for folder in site.getsitepackages())


def _list_loaded() -> list[str]:
    return [name for name in sys.modules.copy() if "." not in name]


def _home(name: str) -> Path | None:
    return location(getattr(sys.modules[name], "__spec__", None))
