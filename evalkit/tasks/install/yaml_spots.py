"""Finds and rewrites the scalars of a YAML or JSON file, and leaves the rest of it as it is."""

import json
import textwrap
from collections.abc import Iterator
from functools import partial

import yaml

from evalkit.tasks.install.spots import FIELDS, Owner, Spot, pad_like


def find(source: str) -> Iterator[Spot]:
    for name, key, value in _list_entries(source):
        owner = (name, key.value) if name and key.value in FIELDS else None
        yield Spot(value.value.strip(), owner, partial(_rewrite, source, key, value))


def set_field(source: str, owner: Owner, text: str) -> Iterator[str]:
    """Gives an agent a text that it lacks, on the line below its name."""
    entries = [(key, value) for name, key, value in _list_entries(source) if name == owner[0]]
    for key, value in entries if all(key.value != owner[1] for key, _ in entries) else ():
        if key.value == "name":
            at, margin = f"{source}\n".index("\n", value.end_mark.index), key.start_mark.column
            line = f"{' ' * margin}{owner[1]}: {_spell(text, margin + 2)}"
            yield f"{source[:at]}\n{line}{source[at:]}"


def _list_entries(source: str) -> Iterator[tuple[str | None, yaml.Node, yaml.ScalarNode]]:
    """Each key with a scalar, after the `name` that its mapping has."""
    due, seen = [yaml.compose(source, yaml.SafeLoader)], set()
    for node in due:
        if not isinstance(node, yaml.CollectionNode) or id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            due += node.value
            continue
        scalars = [(key, each) for key, each in node.value if isinstance(each, yaml.ScalarNode)]
        name = next((each.value for key, each in scalars if key.value == "name"), None)
        yield from ((name, key, each) for key, each in scalars)
        due += [each for _, each in node.value]


def _rewrite(source: str, key: yaml.Node, node: yaml.ScalarNode, text: str) -> str:
    start = node.start_mark.index
    old = source[start : node.end_mark.index].rstrip()
    end, value = start + len(old), pad_like(node.value, text)
    header, _, body = old.partition("\n")
    margin = key.start_mark.column + 2
    if node.style in ("|", ">") and body:
        margin = len(body.lstrip("\n")) - len(body.lstrip())
        new = f"{header.replace(node.style, '|', 1)}\n{textwrap.indent(text, ' ' * margin)}"
    elif node.style == '"' or source[end:].partition("\n")[0].strip():
        new = json.dumps(value, ensure_ascii=False)  # a block would swallow the rest of the line
    else:
        new = _spell(text, margin)
    return source[:start] + new + source[end:]


def _spell(text: str, margin: int) -> str:
    if "\n" in text:
        return f"|-\n{textwrap.indent(text, ' ' * margin)}"
    return yaml.safe_dump(text, allow_unicode=True, width=2**30).partition("\n")[0]
