"""An agent's own source, prompt and data files: those that its code imports or names.

The folder alone does not say which they are. An agent at `.` has cases, runs, tests and a virtual
environment beside it, and its tools may be in a module outside it.
"""

import json
import os.path
import re
import site
import sys
import sysconfig
from collections.abc import Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache, partial
from importlib import metadata
from importlib.util import find_spec
from itertools import product
from pathlib import Path

from evalkit._util.python_outputs import find_outputs
from evalkit._util.python_source import ANY, References, find_references
from evalkit.adk.agents import tree
from evalkit.adk.agents.data_files import MOST_IN_A_FOLDER, DataFiles, is_text
from evalkit.adk.agents.loading import Loaded

_YAML = (".yaml", ".yml")
_PROMPTS = (".md", ".txt", ".prompt", ".j2", ".jinja", ".jinja2", ".tmpl", ".sql", *_YAML)
_USUAL_PROMPTS = ("prompts", "prompt.*", "prompts.*")
_NEVER_OWN = ("evalkit", "evalkit_plugins", "evalkit_worlds", "google")
_UNRELATED = (
    *(".*", "__pycache__", "node_modules", "tests", "test_*.py", "*_test.py", "conftest.py"),
    *("readme*", "changelog*", "license*", "requirements*.txt", "evalkit.yaml"),
)
"""Not found by searching a folder, though they count where the code names them."""


def list_own_files(
    agent: Loaded, avoid: Collection[Path] = (), *, data: bool = False
) -> dict[str, Path]:
    """By a name that is the same in every checkout, such as `tools/price.py`.

    The name of one outside the agent's folder is `../` and its path as Python imports it. `avoid`
    are the exam's files and folders, such as cases and runs. Data that is no part of a
    version, such as a database, is listed only with `data`.
    """
    source = agent.source or _find_source(agent)
    search = _Search(source.parent if source else None, avoid, data)
    if source:
        search.add(source, source.parent)
        search.add(source.parent / "__init__.py", source.parent)
        for pattern in _USUAL_PROMPTS:
            search.add_matches(source.parent, pattern, source.parent)
    for module in sorted({getattr(each, "__module__", None) or "" for each in list_code(agent)}):
        search.add_module(module)
    return search.finish()


def list_reached_files(
    files: Collection[Path],
    modules: Collection[str],
    avoid: Collection[Path],
    *,
    data: bool = False,
) -> dict[str, Path]:
    """The same for other code of the user's, such as a judge's."""
    search = _Search(None, avoid, data)
    for path in (each.resolve() for each in files):
        search.add(path, path.parent)
    for module in modules:
        search.add_module(module)
    return search.finish()


def list_code(agent: Loaded) -> Iterator[object]:
    """The functions and classes that the app holds: tools, callbacks, models, plugins and nodes."""
    due = [*tree.parts(agent.app.root_agent), *agent.app.plugins]
    seen = set(map(id, due))
    for holder in due:
        yield type(holder)
        held = vars(holder) | (getattr(holder, "__pydantic_private__", None) or {})
        for value in held.values():
            for each in value if type(value) in (list, tuple) else [value]:
                while isinstance(each, partial):
                    each = each.func
                if callable(each):
                    yield each if hasattr(each, "__qualname__") else type(each)
                elif _is_adk_part(each) and id(each) not in seen:
                    seen.add(id(each))
                    due.append(each)


def _is_adk_part(value: object) -> bool:
    return any(kind.__name__ in ("BaseTool", "BaseLlm") for kind in type(value).__mro__)


def _find_source(agent: Loaded) -> Path | None:
    """For an agent that was handed over as an object, the `agent.py` that it comes from."""
    for name, module in list(sys.modules.items()):
        if name.rpartition(".")[2] == "agent":
            held = getattr(module, "__dict__", {})
            if held.get("app") is agent.app or held.get("root_agent") is agent.app.root_agent:
                return Path(file).resolve() if (file := held.get("__file__")) else None
    return None


class _Search:
    def __init__(self, folder: Path | None, avoid: Collection[Path], data: bool) -> None:
        self._folder = folder
        self._data = data
        places = (each.resolve() for each in avoid)
        self._avoid = [each for each in places if not (folder and folder.is_relative_to(each))]
        self._roots: dict[Path, Path] = {}
        """Each file, with the folder from which it, or the code that names it, is imported."""
        self._due: list[Path] = []
        self._written: set[str] = set()
        self._imports: set[str] = set()
        self._import_roots: set[Path] = set()
        """Folders that the code puts on `sys.path`, which it may do only once a tool is called."""
        self._named: set[Path] = set()
        """The files that the code names one by one, and not by a pattern or their folder."""
        self._data_files = DataFiles()

    def finish(self) -> dict[str, Path]:
        while self._due:
            while self._due:
                self._follow(self._due.pop(0))
            for root, name in sorted(product(self._import_roots, self._imports)):
                self._add_from(root, name)
        outputs = self._written if self._data else self._find_outputs()
        found: dict[str, Path] = {}
        for path in sorted(self._roots):
            if not self._is_output(path, outputs):
                name = self._name(path)
                while name in found:  # two folders on `sys.path` may each have one
                    name += "'"
                found[name] = path
        return dict(sorted(found.items()))

    def add(self, path: Path, root: Path) -> None:
        if path not in self._roots and os.path.isfile(path):  # noqa: PTH113
            self._roots[path] = root
            self._due.append(path)

    def add_module(self, name: str) -> None:
        top, *rest = name.split(".")
        for home in _locate(top):
            if home.is_dir():
                self._add_below(home, rest, home.parent)
            else:
                self.add(home, home.parent)

    def add_matches(self, base: Path, pattern: str, root: Path) -> bool:
        """Whether anything is there. A folder stands for the text files in it."""
        fixed, wild = re.findall(r"(?s)\A((?:[^/*?]*(?:/|\Z))*)(.*)", pattern)[0]
        start = Path(os.path.normpath(base / fixed))
        if not os.path.isdir(start):  # noqa: PTH112
            found = [start] if not wild and os.path.isfile(start) else []  # noqa: PTH113
        else:
            depth = None if "**" in wild or not wild else wild.count("/")
            name = wild.rpartition("/")[2] or ANY
            found = [each for each in self._walk(start, depth) if fnmatch(each.name, name)]
        self._named |= {start} & {*found}
        for path in found:
            if path.suffix == ".py":
                counts = pattern.endswith(".py")  # it is run, as an MCP server is
            else:
                counts = _is_prompt(path) or (
                    len(found) <= MOST_IN_A_FOLDER
                    and (path == start or "." in wild.rpartition("/")[2] or is_text(path))
                    and self._data_files.is_input(path, self._folder or root)
                )
            if (counts or self._data) and not self._is_avoided(path):
                self.add(path, root)
        return bool(found)

    def _follow(self, file: Path) -> None:
        root, found = self._roots[file], _read_references(file)
        self._written |= {each for each in found.written if _is_specific(each)}
        for name in sorted(found.imports):
            rest = name.lstrip(".")
            if level := len(name) - len(rest):
                self._add_below(file.parents[:level][-1], rest.split("."), root)
            elif name.startswith(ANY):
                self._add_below(file.parent, [ANY], root)
            else:
                self.add_module(name)
                self._imports.add(name)
        for pattern, base in product(found.import_roots, file.parents[:3]):
            if ANY not in pattern and os.path.isdir(folder := base / pattern):  # noqa: PTH112
                self._import_roots.add(folder.resolve())
        for text in sorted(found.strings):
            if all(map(str.isidentifier, text.split("."))):  # as in `python -m shop.server`
                self.add_module(text)
        # The code does not always show where a path starts, so the nearest match is taken.
        bases = [*file.parents[:3], *([self._folder] if self._folder else [])]
        for pattern in sorted(found.paths | {each for each in found.strings if ANY not in each}):
            if pattern.strip("./*") and not pattern.startswith("/"):
                near = bases if _is_specific(pattern) else bases[:1]
                any(self.add_matches(base, pattern, root) for base in near)

    def _add_from(self, root: Path, name: str) -> None:
        top, *rest = name.split(".")
        if _may_be_own(top) and not any(map(root.is_relative_to, _list_libraries())):
            self.add(root / f"{top}.py", root)
            if os.path.isdir(root / top):  # noqa: PTH112
                self._add_below(root / top, rest, root)

    def _add_below(self, package: Path, names: list[str], root: Path) -> None:
        """A package, and the module at this dotted name in it."""
        self.add(package / "__init__.py", root)
        if not names:
            return
        if ANY in names[0]:
            self.add_matches(package, "**/*.py", root)
            return
        self.add(package / f"{names[0]}.py", root)
        if names[0] and os.path.isdir(package / names[0]):  # noqa: PTH112
            self._add_below(package / names[0], names[1:], root)

    def _walk(self, folder: Path, depth: int | None) -> Iterator[Path]:
        for above, folders, files in os.walk(folder):
            here = Path(above)
            if "pyvenv.cfg" in files or "run.json" in files or self._is_avoided(here):
                folders.clear()
                continue
            deeper = depth is None or len(here.parts) - len(folder.parts) < depth
            folders[:] = sorted(filter(_is_related, folders)) if deeper else []
            yield from (here / name for name in sorted(filter(_is_related, files)))

    def _is_avoided(self, path: Path) -> bool:
        return any(path.is_relative_to(each) for each in self._avoid)

    def _find_outputs(self) -> set[str]:
        code = [path for path in self._roots if path.suffix == ".py"]
        return find_outputs(map(_read_source, code)) if len(code) < len(self._roots) else set()

    def _is_output(self, path: Path, outputs: set[str]) -> bool:
        """Such as a tool's log, by which an agent would change merely by running."""
        patterns = [each for each in outputs if _is_specific(each)]
        if not (self._data or path in self._named or _is_prompt(path)):
            # The pattern or the folder that found it may be the very one that is written to.
            patterns += [f"{each}/*" for each in patterns]
            patterns += [each for each in outputs if each.strip("./*")]
        matches = (fnmatch(path.as_posix(), f"*/{each.lstrip('./')}") for each in patterns)
        return path.suffix != ".py" and any(matches)

    def _name(self, path: Path) -> str:
        root = self._roots[path]
        if self._folder and path.is_relative_to(self._folder) and root not in _list_libraries():
            return path.relative_to(self._folder).as_posix()
        name = Path(os.path.relpath(path, root)).as_posix()
        return f"../{name}" if self._folder and root != self._folder else name


def _read_source(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""


def _read_references(file: Path) -> References:
    with suppress(OSError):
        if file.suffix == ".py":
            return find_references(file.read_bytes())
        if file.suffix in _YAML:  # an agent's config names its sub-agents' files and its tools
            text = file.read_text("utf-8", "replace")
            return References(strings=set(re.findall(r": +[\"']?([\w./-]+\.\w+)", text)))
    return References()


def _is_prompt(path: Path) -> bool:
    in_prompts = any("prompt" in each.lower() for each in (path.parent.name, path.stem))
    return path.suffix.lower() in _PROMPTS or (in_prompts and path.suffix in (".json", ".toml"))


def _is_related(name: str) -> bool:
    return not any(fnmatch(name.lower(), pattern) for pattern in _UNRELATED)


def _is_specific(pattern: str) -> bool:
    return any(part.strip(".") and ANY not in part for part in pattern.split("/"))


def _may_be_own(top: str) -> bool:
    return top.isidentifier() and top not in _NEVER_OWN and top not in sys.stdlib_module_names


def _locate(top: str) -> list[Path]:
    """The file or the folders of a top-level module, if it is the user's and no library."""
    if not _may_be_own(top):
        return []
    if module := sys.modules.get(top):
        held = getattr(module, "__dict__", {})
        places = held.get("__path__") or [held.get("__file__")]
    else:
        spec = find_spec(top)
        places = (spec.submodule_search_locations or [spec.origin]) if spec else []
    homes = [Path(each).resolve() for each in places if each]
    return [
        home
        for home in homes
        if not any(map(home.is_relative_to, _list_libraries())) or top in _list_local_packages()
    ]


@cache
def _list_libraries() -> set[Path]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    folders += [each for each in sys.path if Path(each).name in ("site-packages", "dist-packages")]
    return {Path(each).resolve() for each in folders}


@cache
def _list_local_packages() -> set[str]:
    """Those of `pip install .`, which CI may use where a laptop has `pip install -e .`."""
    found: set[str] = set()
    for folder in _list_libraries():
        for record in folder.glob("*.dist-info/direct_url.json"):
            with suppress(OSError, ValueError):
                if "dir_info" in json.loads(record.read_bytes()):
                    files = metadata.Distribution.at(record.parent).files or ()
                    found |= {each.parts[0].removesuffix(".py") for each in files}
    return found
