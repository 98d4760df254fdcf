"""What a Python file imports and which paths it names, read without running it."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

ANY = "*"
"""Stands for the part of a path or a module's name that is only known when the code runs."""

_JOINS = ("Path", "PurePath", "join", "joinpath", "listdir", "scandir", "FileSystemLoader")
_KEEPS_PATH = ("str", "fspath", "abspath", "resolve", "absolute")
_WRITES = ("write_text", "write_bytes", "touch")
_IMPORTS = ("import_module", "__import__")
_ADDS = ("insert", "append", "addsitedir")
_SYS_PATH = re.compile(rb"sys\.path\b|from sys import .*\bpath\b|addsitedir")
_WRITE_MODE = re.compile(r"[wax][bt+]*")


@dataclass
class References:
    imports: set[str] = field(default_factory=set)
    """Dotted names, relative ones with their dots. The last part may be no module, or be `ANY`."""
    strings: set[str] = field(default_factory=set)
    """Constants that could be the name of a file or a module."""
    paths: set[str] = field(default_factory=set)
    """Glob patterns for what it uses as a path, without the folder that they start from."""
    written: set[str] = field(default_factory=set)
    """Those of the files that it writes."""
    import_roots: set[str] = field(default_factory=set)
    """If it changes `sys.path`, the folders that it may put there. "." is one above it."""


@lru_cache(maxsize=1024)
def parse(source: bytes) -> ast.Module:
    """Empty for a file that Python could not run."""
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


@lru_cache(maxsize=1024)
def find_references(source: bytes) -> References:
    nodes, found = list(ast.walk(parse(source))), References()
    paths = Paths(nodes)
    for node in nodes:
        match node:
            case ast.Import(names=names):
                found.imports |= {each.name for each in names}
            case ast.ImportFrom(module=module, names=names, level=level):
                package = "." * level + (f"{module}." if module else "")
                # The package alone for `import *`, whose star would read as `ANY`.
                found.imports |= {package + each.name.strip("*") for each in names}
            case ast.Constant(value=str(text)) if re.fullmatch(r"[^\n\0]{0,200}\.\w+", text):
                found.strings.add(text)
            case ast.Call(args=[name, *_]) if name_called(node) in _IMPORTS:
                found.imports.add(paths.spell(name))
            case ast.Call() if target := find_written(node):
                found.written.add(paths.read(target))
    joins = [node for node in nodes if isinstance(node, ast.expr) and _list_pieces(node)]
    inner = {piece for node in joins for piece in _list_pieces(node)}
    found.paths = {paths.read(node) for node in joins if node not in inner} - {""}
    if _SYS_PATH.search(source):
        calls = (each for each in nodes if isinstance(each, ast.Call) and each.args)
        added = (each.args[-1] for each in calls if name_called(each) in _ADDS)
        lists = (one for each in nodes if isinstance(each, ast.List) for one in each.elts)
        found.import_roots = {".", *found.paths, *map(paths.read, (*added, *lists))} - {""}
    return found


def name_called(call: ast.Call) -> str:
    """As `join` for `os.path.join(...)`."""
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def cut(source: bytes, nodes: Iterable[ast.expr | ast.stmt]) -> bytes:
    """The source without these nodes of its tree."""
    starts = [0]
    for line in source.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    kept, done = [], 0
    for node in sorted(nodes, key=lambda each: (each.lineno, each.col_offset)):
        assert node.end_lineno and node.end_col_offset
        kept.append(source[done : starts[node.lineno - 1] + node.col_offset])
        done = max(done, starts[node.end_lineno - 1] + node.end_col_offset)
    return b"".join([*kept, source[done:]])


class Paths:
    """Spells out expressions, through the names that the file gives one value."""

    def __init__(self, nodes: list[ast.AST]) -> None:
        self._values: dict[str, ast.expr | None] = {}
        for node in nodes:
            match node:
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=value)
                    | ast.AnnAssign(target=ast.Name(id=name), value=value)
                ):
                    self._values[name] = None if name in self._values else value

    def read(self, node: ast.expr) -> str:
        return re.sub(r"\A(\*(/|\Z))+", "", self.spell(node))

    def spell(self, node: ast.expr, seen: tuple[str, ...] = ()) -> str:
        if pieces := _list_pieces(node):
            return "/".join(self.spell(each, seen) for each in pieces)
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Name(id=name) if name not in seen and (value := self._values.get(name)):
                return self.spell(value, (*seen, name))
            case ast.JoinedStr(values=values):
                return "".join(self.spell(each, seen) for each in values)
            case ast.FormattedValue(value=value):
                return self.spell(value, seen)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self.spell(left, seen) + self.spell(right, seen)
        return ANY


def _list_pieces(node: ast.AST) -> list[ast.expr]:
    """The expressions that this one joins into a path. Empty if it is no path."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return [node.left, node.right]
    if not isinstance(node, ast.Call):
        return []
    name, owner = name_called(node), getattr(node.func, "value", None)
    if isinstance(owner, ast.Constant):  # as in `", ".join(...)`
        return []
    if owner and name in ("glob", "rglob", "joinpath"):
        return [owner, *[ast.Constant("**")] * (name == "rglob"), *node.args]
    if name in _KEEPS_PATH:
        path = node.args[0] if node.args else owner
        return [path] if path and _list_pieces(path) else []
    return node.args[:1] if name in ("open", "glob", "with_name") else node.args * (name in _JOINS)


def find_written(call: ast.Call) -> ast.expr | None:
    name, owner = name_called(call), getattr(call.func, "value", None)
    if name in _WRITES:
        return owner
    if name.endswith("FileHandler"):
        return next(iter(call.args), None)
    given = [*call.args, *(each.value for each in call.keywords if each.arg == "mode")]
    for place, each in enumerate(given if name == "open" else ()):
        if isinstance(each, ast.Constant) and _WRITE_MODE.fullmatch(str(each.value)):
            return given[0] if place else owner
    return None
