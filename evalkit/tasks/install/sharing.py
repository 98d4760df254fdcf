"""Whether a constant gives more than one text, as to an agent that the gate never examined."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from evalkit._util import python_source
from evalkit.tasks.install.spots import FIELDS

_FIELDS = (*FIELDS, "global_instruction")


def is_shared(constant: str, home: Path, files: Iterable[Path], folder: Path | None) -> bool:
    """Looks in the agent's `files`, and in the folders beside its own, where ADK keeps others."""
    beside = folder.resolve().parent.glob("*/*.py") if folder else ()
    paths = {each for each in (*files, *beside) if each.suffix == ".py"}
    return sum(_count_uses(constant, home, path) for path in paths) > 1


def _count_uses(constant: str, home: Path, path: Path) -> int:
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        source = path.read_bytes()
        nodes = list(ast.walk(python_source.parse(source))) if constant.encode() in source else []
        if path == home or any(_imports(node, path, home) for node in nodes):
            texts = (e.value for e in nodes if isinstance(e, ast.keyword) and e.arg in _FIELDS)
            return sum(constant in _list_names(each) for each in texts)
    return 0


def _imports(node: ast.AST, path: Path, home: Path) -> bool:
    module = home.parent if home.stem == "__init__" else home.with_suffix("")
    match node:
        case ast.Import(names):
            named = [Path(*each.name.split(".")) for each in names]
        case ast.ImportFrom(package, names, level):
            base = Path(path.parents[level - 1] if level else "", *(package or "").split("."))
            named = [base, *(base / each.name for each in names)]
        case _:
            return False
    return any(module.parts[-len(each.parts) :] == each.parts for each in named)


def _list_names(value: ast.expr) -> Iterator[str]:
    for node in ast.walk(value):
        if isinstance(node, ast.Name | ast.Attribute):
            yield node.id if isinstance(node, ast.Name) else node.attr
