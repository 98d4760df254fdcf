"""The text of the project file and of the stub file."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from evalkit._util.phrases import counted
from evalkit._util.terminal import printable
from evalkit.adk.agents.inventory import Inventory, ListedTool
from evalkit.evalsets.editing.documents import to_inline_yaml as _inline

_PROJECT = """\
# `python -m evalkit` in this folder runs this exam. Paths start from this file's folder.
# The command line wins over it, and `python -m evalkit --cfg job` prints every key.

agent:
  path: {agent}

{world}
# A case passes when every judge that can grade it says so.
judge:
{judges}
tools:
  live: {live} # what may really run when no stub answers: names, patterns like find_*, or all
  stubs: {stubs} # what answers their calls instead
{tools}
{rest}"""

_AUTO = """\
 # each case gets the judges for what it states
  # assertions: {max_seconds: 20} # options for one of those judges"""

_SUGGESTED = {
    "repeats": "3 # attempts at each case",
    "fail_under": "0.9 # the pass rate below which the exam exits 1; without it, 1.0",
    "limits": "{calls: 500} # the most model calls that one run may make",
}

_STUBS = """\
# What answers each tool's calls in an exam, in place of its body. Callbacks and confirmations
# still run. A call that has no stub, to a tool that tools.live does not list, is an error.
# Under a tool's name, write `returns: RESULT` or `raises: MESSAGE`, or a list of those, of which
# the first whose `when` fits the call answers it.
"""


@dataclass(frozen=True)
class Draft:
    """What the project file will say, with paths from its own folder."""

    agent: str
    world: dict[str, Any]
    other_files: dict[str, int]
    """The files of cases that are not in the exam, with their sizes."""
    judges: dict[str, Any]
    tools: dict[str, Any]
    other_backends: list[str]
    """Those that `tools.backend` could name, and does not."""
    rest: dict[str, Any]
    """The other sections that the command line set."""


def render_project(draft: Draft) -> str:
    world = ["world:", *(f"  {key}: {_inline(value)}" for key, value in draft.world.items())]
    if list(draft.world) == ["kind"]:
        world.append("  # path: evals/cases.csv # an evalset, a table, or a folder of them")
    for path, size in draft.other_files.items():
        world.append(f"  # path: {_inline(path)} # also found: {counted(size, 'case')}")
    judges = (
        f"  {name}: {_inline(options)}" + _AUTO * (name == "auto")
        for name, options in draft.judges.items()
    )
    tools = dict(draft.tools)
    offered = [
        f"  # backend: {_inline(each)}{_explain('backend')}" for each in draft.other_backends
    ]
    rest = [f"{key}: {_inline(value)}" for key, value in draft.rest.items()]
    rest += [f"# {key}: {text}" for key, text in _SUGGESTED.items() if key not in draft.rest]
    return _PROJECT.format(
        agent=_inline(draft.agent),
        world=_lines(world),
        judges=_lines(judges),
        live=_inline(tools.pop("live")),
        stubs=_inline(tools.pop("stubs")),
        tools=_lines(f"  {key}: {_inline(each)}{_explain(key)}" for key, each in tools.items())
        + _lines(offered),
        rest=_lines(rest),
    )


def render_stubs(inventory: Inventory) -> str:
    """No result is invented: an agent that passed on made-up data would prove nothing."""
    blocks = [_STUBS, *map(_render_tool, inventory.ordinary.values())]
    blocks += [
        _comment(f"The tools of {each} could not be listed ({each.problem}). Add them by name.")
        for each in inventory.toolsets
    ]
    return "\n".join(blocks)


def _render_tool(tool: ListedTool) -> str:
    arguments = list(tool.parameters.get("properties") or ())
    head = f"{tool.name}({', '.join(arguments)}): {tool.summary}".rstrip(": ")
    example = ["  # returns: {}"]
    if arguments:
        when = _inline({arguments[0]: "VALUE"})
        example = [f"  # - when: {when}", "  #   returns: {}", "  # - returns: {}"]
    confirms = " It asks for confirmation first." if tool.confirms else ""
    return _comment(head + confirms) + _lines([f"{_inline(tool.name)}:", *example])


def _explain(key: str) -> str:
    return {
        "confirm": " # or reject: the answer to a request for confirmation, unless a case has one",
        "backend": " # made anew for each attempt, and keeps what the tools change",
        "recorded": " # also answer from the tool responses that the cases hold",
    }.get(key, "")


def _comment(text: str) -> str:
    one_line = "".join(c if c.isprintable() else " " for c in printable(" ".join(text.split())))
    return _lines(textwrap.wrap(one_line, 100, initial_indent="# ", subsequent_indent="# "))


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
