"""Finds the Python object that a user names in config."""

import importlib
import importlib.util
import sys
from functools import reduce
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from evalkit._util import process
from evalkit._util.digest import digest
from evalkit._util.errors import BadInput, suggest
from evalkit.core.crashes import explain


def load(spec: str, key: str) -> Any:
    """Resolves `module:name`, `module.name` or `file.py:name`. `key` is where the user wrote it."""
    source, _, name = spec.rpartition(":" if ":" in spec else ".")
    if not source or not name:
        raise BadInput(f"{key} cannot be {spec!r}. Write it as module:name or file.py:name.")
    module = load_module(source, key)
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        public = (each for each in vars(module) if not each.startswith("_"))
        raise BadInput(f"{key}: {source} has no {name!r}. {suggest(name, public)}") from None


@process.noting_changes()
def load_module(source: str, key: str) -> ModuleType:
    """Imports a module by its name, or by the path of its file."""
    # `python -m` searches the working folder; the console script should do the same.
    make_importable(Path.cwd())
    try:
        if source.endswith(".py"):
            return _run_file(Path(source).expanduser().absolute())
        return importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise BadInput(f"{key}: cannot import {source}. {explain(error)}") from error


@process.noting_changes()
def make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _run_file(path: Path) -> ModuleType:
    name = f"{path.stem}_{digest(str(path))}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None or spec.loader is None:
            raise ImportError("it is not a Python file")
        make_importable(path.parent)
        import_spec(spec)
    return sys.modules[name]


def import_spec(spec: ModuleSpec) -> ModuleType:
    """Runs a module under the spec's name. One that fails is forgotten, to be tried again."""
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        if spec.loader:
            spec.loader.exec_module(module)
    except BaseException:
        forget_module(spec.name)
        raise
    return module


def forget_module(name: str) -> None:
    """With its submodules."""
    for each in [each for each in sys.modules if f"{each}.".startswith(f"{name}.")]:
        del sys.modules[each]
