"""Finds and rewrites the string literals of a Python file."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from diff_match_patch import diff_match_patch

from evalkit._util.python_source import name_called
from evalkit.tasks.install import literals
from evalkit.tasks.install.spots import FIELDS, SHORTEST_PART, Owner, Spot, pad_like

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_DEDENTS: dict[str, Callable[[str], str]] = {
    "dedent": textwrap.dedent,
    "cleandoc": inspect.cleandoc,
}


def find(source: str, old: str) -> Iterator[Spot]:
    """`old` is the text that is looked for, which tells what a template's fields came to."""
    module = ast.parse(source)
    constants = _name_constants(module)
    for literal in _list_literals(module, None):
        text, owner, constant = literal.text, literal.owner, constants.get(literal.node)
        if not literal.fields:
            yield Spot(text, owner, partial(literal.rewrite, source), constant)
        marked = text if literal.fields else _mark_template(text)[0]
        fixed = literals.FIELD.sub("", marked)
        # With little text of its own, as in a tool's f"{key}: {value}", it fits almost anything.
        if fixed == marked or text in old or not (owner or len(fixed) >= SHORTEST_PART):
            continue
        if match := re.fullmatch(literals.FIELD.sub("(.*?)", re.escape(marked)), old, re.DOTALL):
            yield Spot(old, owner, partial(literal.rewrite_around_fields, source, match), constant)


def set_field(source: str, owner: Owner, text: str, *, shared: bool) -> Iterator[str]:
    """Gives an agent or a tool a text that it lacks, or its own in place of a `shared` constant."""
    name, field = owner
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and _get_name(node) == name:
            given = {each.arg: each for each in node.keywords}
            if field not in given and not shared:
                before, end = _span(source, given["name"])
                lead = literals.get_lead(source, before)
                added = f",{' ' if lead.strip() else chr(10) + lead}{field}="
                at = end + len(added)
                yield literals.write_quoted(source[:end] + added + source[end:], at, at, text, [])
            elif shared and field in given and _is_name(value := given[field].value):
                yield literals.write_quoted(source, *_span(source, value), text, [])
        elif isinstance(node, _Function) and (node.name, "description") == owner:
            start, _ = _span(source, node.body[0])
            lead = literals.get_lead(source, start)
            if not (lead.strip() or ast.get_docstring(node)):
                spaced = f"{source[:start]}\n{lead}{source[start:]}"
                yield literals.write_block(spaced, start, start, _as_docstring(text, lead), [])


@dataclass(frozen=True)
class _Literal:
    node: ast.Constant | ast.JoinedStr
    owner: Owner | None
    is_docstring: bool
    dedent: Callable[[str], str] | None
    """What takes its margin away, if anything does."""

    @property
    def fields(self) -> list[str]:
        """Those of an f-string, as its source has them."""
        parts = getattr(self.node, "values", ())
        return [ast.unparse(each) for each in parts if isinstance(each, ast.FormattedValue)]

    @property
    def value(self) -> str:
        marks = map(literals.mark_field, range(len(self.fields)))
        parts = getattr(self.node, "values", [self.node])
        return "".join(str(e.value) if isinstance(e, ast.Constant) else next(marks) for e in parts)

    @property
    def text(self) -> str:
        return (self.dedent(self.value) if self.dedent else self.value).strip()

    def rewrite(self, source: str, text: str) -> str:
        start, end = _span(source, self.node)
        value = pad_like(self.value, text)
        if self.is_docstring and not self.value.startswith("\n"):
            value = _as_docstring(text, " " * self.node.col_offset)
        elif self.dedent:
            margins = re.findall(r"(?m)^[ \t]*(?=\S)", self.value)
            skips_first = self.dedent is inspect.cleandoc and not self.value[:1].isspace()
            margin = min(margins[skips_first:], key=len, default="")
            value = pad_like(self.value, textwrap.indent(text, margin).lstrip())
        is_block = self.is_docstring or literals.is_block(source[start:end])
        write = literals.write_block if is_block else literals.write_quoted
        return write(source, start, end, value, self.fields)

    def rewrite_around_fields(self, source: str, old: re.Match[str], text: str) -> str | None:
        """`None` if the new text changes what a field gave, which would freeze that value."""
        differ = diff_match_patch()
        changes = differ.diff_main(old.string, text, checklines=False)
        for n in reversed(range(len(old.groups()))):
            at, value = differ.diff_xIndex(changes, old.start(n + 1)), old[n + 1]
            if not text.startswith(value, at):
                return None
            text = text[:at] + literals.mark_field(n) + text[at + len(value) :]
        if not self.fields:
            text = literals.write_fields(text, _mark_template(self.text)[1])
        return self.rewrite(source, text)


def _mark_template(text: str) -> tuple[str, list[str]]:
    """As `str.format` reads it, with a mark for each field, and those fields."""
    fields: list[str] = []

    def mark(found: re.Match[str]) -> str:
        if found[0] in ("{{", "}}"):
            return found[0][0]
        fields.append(found[0])
        return literals.mark_field(len(fields) - 1)

    return re.sub(r"\{\{|\}\}|\{[^{}\s\"']*\}", mark, text), fields


def _list_literals(parent: ast.AST, owner: Owner | None) -> Iterator[_Literal]:
    name = _get_name(parent) if isinstance(parent, ast.Call) else None
    dedent = _DEDENTS.get(name_called(parent)) if isinstance(parent, ast.Call) else None
    for node in ast.iter_child_nodes(parent):
        match node:
            case ast.Expr(value=ast.Constant(value=str()) as docstring):
                tool = (parent.name, "description") if isinstance(parent, _Function) else None
                yield _Literal(docstring, tool, is_docstring=True, dedent=inspect.cleandoc)
            case ast.Constant(value=str()) | ast.JoinedStr():
                yield _Literal(node, owner, is_docstring=False, dedent=dedent)
            case ast.keyword(arg=str(field)) if name and field in FIELDS:
                yield from _list_literals(node, (name, field))
            case ast.keyword():  # as in .render(shop="Acme"), which is no place for a new rule
                yield from _list_literals(node, None)
            case _:
                yield from _list_literals(node, owner)


def _name_constants(module: ast.Module) -> dict[ast.AST, str]:
    """For each piece of a module's constant, that constant's name."""
    names: dict[ast.AST, str] = {}
    for statement in module.body:
        match statement:
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                names |= dict.fromkeys(ast.walk(statement), name)
    return names


def _get_name(call: ast.Call) -> str | None:
    names = (each.value for each in call.keywords if each.arg == "name")
    return next((str(each.value) for each in names if isinstance(each, ast.Constant)), None)


def _is_name(node: ast.expr) -> bool:
    return isinstance(node, ast.Name | ast.Attribute)


def _as_docstring(text: str, margin: str) -> str:
    if "\n" not in text:
        return text
    lines = f"\n{textwrap.indent(text, margin)}\n{margin}"
    # Python takes the margin from the second line on, so that would lose a list's indentation.
    return lines.lstrip() if re.search(r"\n\S", text) else lines


def _span(source: str, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
    """In characters, where `ast` counts lines and bytes."""
    lines = source.split("\n")

    def locate(line: int, column: int) -> int:
        above = sum(len(each) + 1 for each in lines[: line - 1])
        return above + len(lines[line - 1].encode()[:column].decode())

    assert node.end_lineno and node.end_col_offset
    return locate(node.lineno, node.col_offset), locate(node.end_lineno, node.end_col_offset)
