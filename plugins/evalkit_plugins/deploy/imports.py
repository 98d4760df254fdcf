"""Follows imports, to learn what a bundle must carry and what it can leave to pip."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

import evalkit
from evalkit.adk.agents.importing import location

# evalkit is on no index, and the package of that name on PyPI is unrelated.
OURS = ("evalkit", "evalkit_plugins", "evalkit_worlds")


class Needs:
    def __init__(self, provided: Path | None = None) -> None:
        """`provided` is a folder that is shipped in any case."""
        self.sources: dict[str, Path] = {}
        """Files that no index has, by their place in a folder of packages."""
        self.imported: set[str] = set()
        """Modules that pip can install."""
        self._provided = provided

    def follow(self, file: Path, package: str = "") -> None:
        """Adds what a source file of that package imports."""
        try:
            code = ast.parse(file.read_bytes())
        except (SyntaxError, ValueError):
            return  # the agent has loaded, so it does not import this file
        # What evalkit itself imports inside a function is optional.
        optional = package.partition(".")[0] == "evalkit"
        for name in _imports(code, package, functions=not optional):
            self.add(name)

    def add(self, module: str) -> None:
        top, *rest = module.split(".")
        if top in sys.stdlib_module_names:
            return
        if top == "evalkit" and (not rest or rest[0] in evalkit.__all__):
            for lazy in _behind_front_page(rest[0] if rest else ""):
                self.add(lazy)
        if top not in OURS and distributions(module):
            self.imported.add(module)
            return
        if (home := _home(top)) is None or (self._provided and home.is_relative_to(self._provided)):
            return
        for depth in range(len(rest) + 1):
            path, names = home.joinpath(*rest[:depth]), [top, *rest[:depth]]
            file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
            place = file.relative_to(home.parent).as_posix()
            if file.is_file() and place not in self.sources:
                self.sources[place] = file
                self.follow(file, ".".join(names if path.is_dir() else names[:-1]))


def distributions(module: str) -> list[metadata.Distribution]:
    """Those from an index that provide the module."""
    names = module.split(".")
    if names[0] == "google":  # a namespace, whose packages are named after their modules
        candidates = ["-".join(names[:3]), "-".join(names[:2]), "protobuf" * ("protobuf" in names)]
        return [each for name in candidates if name and (each := _from_index(name))][:1]
    return [each for name in _providers().get(names[0], []) if (each := _from_index(name))]


@cache
def _providers() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


@cache
def _from_index(name: str) -> metadata.Distribution | None:
    try:
        found = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return None
    # Installed from a folder or a URL: an index may hold anything under that name.
    return None if found.read_text("direct_url.json") else found


def _behind_front_page(name: str) -> Iterator[str]:
    """The modules that `from evalkit import name` loads as it looks for the name."""
    for home in (f"evalkit.{each}" for each in evalkit.HOMES):
        yield home
        if hasattr(import_module(home), name):
            return


def _home(top: str) -> Path | None:
    try:
        return None if top == "google" else location(find_spec(top))
    except (ImportError, ValueError):
        return None


def _imports(node: ast.AST, package: str, *, functions: bool) -> Iterator[str]:
    match node:
        case ast.Import(names=names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module=module, names=names, level=level):
            if package or not level:
                base = resolve_name("." * level + (module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in names)
        case ast.FunctionDef() | ast.AsyncFunctionDef() if not functions:
            pass
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _imports(child, package, functions=functions)
