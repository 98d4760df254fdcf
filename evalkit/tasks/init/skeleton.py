"""The text of a backend that has a method for each of the agent's tools, and no answers yet."""

import keyword
import textwrap
from typing import Any

from evalkit.adk.agents.inventory import Inventory, ListedTool

CLASS = "Backend"

_BLANK = f"{CLASS}.snapshot is not filled in yet."

_HEAD = f'''\
"""A backend answers the agent's tools, and remembers what they changed. It is made anew for each
attempt, once `tools.backend` names it.

Fill in the methods. Until then, a call to one makes its attempt an error. Delete the method of a
tool that has a stub or may really run.
"""

from __future__ import annotations

from evalkit import BackendDown


class {CLASS}:
    def __init__(self):
        """Load or copy the records here. What the module or the class holds is shared by all."""

    def snapshot(self):
        """The records as JSON, by their ids. `judge=state` checks how an attempt changed them."""
        raise BackendDown("{_BLANK}")
'''

_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "array": "list",
    "object": "dict",
    "null": "None",
}


def is_blank(source: bytes) -> bool:
    """Whether this is a skeleton with which no attempt can start yet."""
    return _BLANK.encode() in source


def render_backend(inventory: Inventory) -> str:
    """A method raises `BackendDown`, since an agent may handle any other exception and pass."""
    methods, aliases = [], []
    for number, (name, tool) in enumerate(inventory.ordinary.items(), 1):
        if name == "snapshot" or name.startswith("_"):
            methods.append(f"    # No method can answer the tool {name!r}. Give it a stub.\n")
        elif _is_name(name):
            methods.append(_render_method(name, tool))
        else:
            methods.append(_render_method(f"_tool_{number}", tool))
            aliases.append(f"setattr({CLASS}, {name!r}, {CLASS}._tool_{number})\n")
    return "\n".join([_HEAD, *methods]) + "\n\n" * bool(aliases) + "".join(aliases)


def _render_method(name: str, tool: ListedTool) -> str:
    parameters = _list_parameters(tool.parameters)
    head = f"    def {name}({', '.join(parameters)}):"
    if len(head) > 100:
        head = "\n        ".join([f"    def {name}(", *(f"{each}," for each in parameters)])
        head += "\n    ):"
    about = "".join(c if c.isprintable() else " " for c in tool.summary)
    comment = [f"# {line}" for line in textwrap.wrap(about, 90)]
    body = f"raise BackendDown({f'{CLASS}.{tool.name} is not filled in yet.'!r})"
    return "\n        ".join([head, *comment, body]) + "\n"


def _list_parameters(schema: dict[str, Any]) -> list[str]:
    """As the model is told them, since a method gets its arguments as JSON."""
    properties, required = schema.get("properties") or {}, schema.get("required") or ()
    if not all(_is_name(name) and name != "self" for name in properties):
        return ["self", "/", "**args"]
    parameters = ["self"]
    for name in sorted(properties, key=lambda name: name not in required):
        about = properties[name] if isinstance(properties[name], dict) else {}
        kind = _name_type(about)
        default = "" if name in required else f"{' = ' if kind else '='}{about.get('default')!r}"
        parameters.append(f"{name}: {kind}{default}" if kind else name + default)
    return parameters


def _name_type(schema: dict[str, Any]) -> str:
    """Empty unless every choice has a plain type."""
    choices = schema.get("anyOf") or schema.get("any_of") or [schema]
    kinds = [each.get("type") if isinstance(each, dict) else None for each in choices]
    names = [_TYPES.get(str(kind).lower(), "") for kind in kinds]
    return " | ".join(dict.fromkeys(names)) if all(names) else ""


def _is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)
