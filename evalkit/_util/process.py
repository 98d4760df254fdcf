"""Undoes what an evaluation does to the environment, `sys.path` and `sys.modules`.

The caller's other tasks may change the same things meanwhile, and their changes stay.
"""

import os
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType

_NEVER_THE_USERS = ("evalkit", "evalkit_plugins", "evalkit_worlds", "google")

_variables: dict[str, tuple[str | None, str | None]] = {}
"""Those that were changed, each with its value before and after."""
_paths: set[str] = set()
"""What was added to `sys.path`."""
_evaluating = ContextVar("evaluating", default=False)


class Shared:
    """A context that the first of several overlapping users opens, and the last closes."""

    def __init__(self, open_context: Callable[[], AbstractContextManager[object]]) -> None:
        self._open_context = open_context
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._stack.enter_context(self._open_context())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._stack.close()


@contextmanager
def evaluating() -> Iterator[None]:
    """What this context imports is the evaluation's, and what any other imports is the caller's."""
    token = _evaluating.set(True)
    try:
        yield
    finally:
        _evaluating.reset(token)


@contextmanager
def noting_changes() -> Iterator[None]:
    """Has `restoring` undo the block's changes. No task of the caller's may run during it."""
    variables, paths = dict(os.environ), set(sys.path)
    try:
        yield
    finally:
        if _evaluating.get():
            now = dict(os.environ)
            for name in {name for name, _ in variables.items() ^ now.items()}:
                first = _variables[name][0] if name in _variables else variables.get(name)
                _variables[name] = (first, now.get(name))
            # A library stays imported, and may need what it added.
            _paths.update(each for each in set(sys.path) - paths if not _is_in_library(each))


@contextmanager
def restoring() -> Iterator[None]:
    """Also unloads the user's modules that the evaluation imported, so the next sees any edit."""
    before, imports = dict(sys.modules), _CallersImports()
    sys.meta_path.insert(0, imports)
    try:
        yield
    finally:
        sys.meta_path.remove(imports)
        _restore_modules(before, imports.names)
        sys.path[:] = [each for each in sys.path if each not in _paths]
        _paths.clear()
        _restore_variables()


class _CallersImports:
    """A finder that only takes note."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if not _evaluating.get():
            self.names.add(name)


def _restore_variables() -> None:
    while _variables:
        name, (before, after) = _variables.popitem()
        if os.environ.get(name) != after:  # the caller has set it since
            continue
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before


def _restore_modules(before: dict[str, ModuleType], callers: set[str]) -> None:
    new = {name: each for name, each in sys.modules.copy().items() if before.get(name) is not each}
    # Compiled code cannot be loaded twice, so its package stays whole.
    staying = {_top(name) for name, module in new.items() if not _is_users_source(module)}
    staying.update(_NEVER_THE_USERS)
    for name, module in new.items():
        if _top(name) not in staying and name not in callers:
            _unload(name, module)
    for name in before.keys() - sys.modules.keys():  # an agent of the same name took its place
        sys.modules[name] = before[name]


def _unload(name: str, module: ModuleType) -> None:
    del sys.modules[name]
    parent, _, child = name.rpartition(".")
    if (held := getattr(sys.modules.get(parent), "__dict__", {})).get(child) is module:
        del held[child]
    # Python would take this for good after an edit that keeps the file's size and second.
    if bytecode := vars(module).get("__cached__"):
        with suppress(OSError):
            Path(bytecode).unlink()


def _is_users_source(module: object) -> bool:
    held = getattr(module, "__dict__", {})
    if file := held.get("__file__"):
        return file.endswith(".py") and not _is_in_library(file)
    folders = getattr(held.get("__spec__"), "submodule_search_locations", None)
    with suppress(KeyError):  # a namespace package whose parent is gone
        return bool(folders) and not any(map(_is_in_library, folders or ()))
    return False


def _is_in_library(place: str) -> bool:
    path = Path(place)
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return installed or path.is_relative_to(sysconfig.get_path("stdlib"))


def _top(name: str) -> str:
    return name.partition(".")[0]
