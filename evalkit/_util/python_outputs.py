"""Which files Python code may write, read without running it.

A path is followed back from the call that writes it, through variables, attributes and
functions' parameters, also from one module to another.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from evalkit._util.python_source import Paths, find_written, name_called, parse

_WRITTEN = "<written>"
_PATH = "<path>"
"""Starts a glob pattern, where the other sources of a value are names."""

_CHANGE_FIRST = (
    *("connect", "TinyDB", "PersistentClient", "FileLock", "makedirs", "savefig", "savetxt"),
    *("to_csv", "to_json", "to_excel", "to_parquet", "to_pickle", "write_csv", "write_parquet"),
)
_CHANGE_LAST = ("os.replace", "os.rename", "joblib.dump", "torch.save", "shutil.move")
_PASS_ON = ("Path", "str", "fspath", "abspath", "resolve", "absolute", "expanduser", "join")

Flow = tuple[str, str]
"""A name, and a source of its value."""


def find_outputs(sources: Iterable[bytes]) -> set[str]:
    """Glob patterns for the files and folders that these modules may change."""
    given: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        for name, origin in _list_flows(source):
            given[name].add(origin)
    due, reached = [_WRITTEN], set[str]()
    while due:
        new = given[due.pop()] - reached
        reached |= new
        due += new
    return {each.removeprefix(_PATH) for each in reached if each.startswith(_PATH)} - {""}


@lru_cache(maxsize=1024)
def _list_flows(source: bytes) -> list[Flow]:
    code = parse(source)
    return list(_Scope(Paths(list(ast.walk(code))), "", {}).visit(code))


class _Scope:
    """A function's variables are named `function.variable`. Others go by their last word."""

    def __init__(self, paths: Paths, function: str, variables: dict[str, str]) -> None:
        self._paths = paths
        self._function = function
        self._variables = variables

    def visit(self, top: ast.AST) -> Iterator[Flow]:
        due = [(each, "") for each in ast.iter_child_nodes(top)]
        for node, owner in due:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                yield from self._enter(node, owner if node.name == "__init__" else node.name)
                continue
            for name, value in self._list_assignments(node):
                yield from ((name, each) for each in self._list_origins(value))
            within = node.name if isinstance(node, ast.ClassDef) else owner
            due += [(each, within) for each in ast.iter_child_nodes(node)]

    def _enter(self, node: ast.FunctionDef | ast.AsyncFunctionDef, name: str) -> Iterator[Flow]:
        by_place = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
        by_place = [each for each in by_place if each not in ("self", "cls")]
        by_name = [each.arg for each in node.args.kwonlyargs]
        yield from ((f"{name}.{each}", f"{name}.{n}") for n, each in enumerate(by_place))
        defaults = [
            *zip(reversed(by_place), reversed(node.args.defaults), strict=False),
            *zip(by_name, node.args.kw_defaults, strict=True),
        ]
        for parameter, value in defaults:
            yield from ((f"{name}.{parameter}", each) for each in self._list_origins(value))
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
        assigned = (each.id for each in names if isinstance(each.ctx, ast.Store))
        own = {each: f"{name}.{each}" for each in (*by_place, *by_name, *assigned)}
        yield from _Scope(self._paths, name, self._variables | own).visit(node)

    def _list_assignments(self, node: ast.AST) -> Iterator[tuple[str, ast.expr | None]]:
        match node:
            case (
                ast.Assign(targets=[target, *_], value=value)
                | ast.AnnAssign(target=target, value=value)
                | ast.For(target=target, iter=value)
            ) if name := self._name(target):
                yield name, value
            case ast.Return(value=value):
                yield f"{self._function}.return", value
            case ast.Call(args=args, keywords=keywords):
                called = name_called(node)
                yield _WRITTEN, find_written(node) or _find_changed(node)
                yield from ((f"{called}.{n}", each) for n, each in enumerate(args))
                yield from ((f"{called}.{each.arg}", each.value) for each in keywords)

    def _list_origins(self, value: ast.expr | None) -> Iterator[str]:
        match value:
            case ast.Name() | ast.Attribute():
                yield self._name(value)
            case ast.BinOp(right=last) | ast.JoinedStr(values=[*_, ast.FormattedValue(value=last)]):
                yield _PATH + self._paths.read(value)
                if isinstance(last, ast.Name | ast.Attribute):
                    yield self._name(last)
            case ast.BoolOp(values=choices) | ast.Tuple(elts=choices) | ast.List(elts=choices):
                for each in choices:
                    yield from self._list_origins(each)
            case ast.Call(func=func, args=args):
                called = name_called(value)
                yield from (f"{called}.return", _PATH + self._paths.read(value))
                end = args[-1] if args else getattr(func, "value", None)
                # A joined path's last piece alone would stand for every file of that name.
                if called in ("get", "getenv") or (
                    called in _PASS_ON and not isinstance(end, ast.Constant)
                ):
                    yield from self._list_origins(end)
            case ast.Constant() | ast.JoinedStr():
                yield _PATH + self._paths.read(value)

    def _name(self, node: ast.expr) -> str:
        if isinstance(node, ast.Name):
            return self._variables.get(node.id, node.id)
        return node.attr if isinstance(node, ast.Attribute) else ""


def _find_changed(call: ast.Call) -> ast.expr | None:
    """What may be changed other than by plainly writing it, as by a library."""
    name, owner = name_called(call), getattr(call.func, "value", None)
    whole = f"{getattr(owner, 'id', '')}.{name}"
    given = [*call.args, *(each.value for each in call.keywords)]
    for place, each in enumerate(given if name == "open" else ()):
        if isinstance(each, ast.Constant) and each.value in ("r+", "r+b", "rb+"):
            return given[0] if place else owner
    if name == "basicConfig":
        return next((each.value for each in call.keywords if each.arg == "filename"), None)
    if name in ("mkdir", "unlink") or whole == "os.remove":
        return call.args[0] if call.args else owner
    if whole in _CHANGE_LAST or whole.startswith("shutil.copy"):
        return call.args[-1] if call.args else None
    moves = name in ("replace", "rename") and len(given) == 1  # as `Path` has them
    if moves or name in (*_CHANGE_FIRST, "save") or whole in ("shelve.open", "dbm.open"):
        return next(iter(given), None)
    return None
