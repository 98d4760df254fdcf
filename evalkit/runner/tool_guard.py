"""Refuses to start an agent with tools that nothing answers, until `tools.live` is set.

This refusal spares the user a run that would fail. It is `ToolCalls` that stops each call.
"""

import re
from collections.abc import Sequence

from evalkit._util.errors import BadInput
from evalkit._util.phrases import listed
from evalkit._util.redaction import dumps
from evalkit.adk.agents.inventory import Inventory
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.adk.tools.stubs import Recordings
from evalkit.core.case import Case

MOST_NAMES = 40


def check_allowed(inventory: Inventory, policy: ToolPolicy, cases: Sequence[Case]) -> None:
    """Raises `BadInput`, with the ways on. A toolset counts once it has been asked."""
    if policy.live is not None:
        return
    tools, recorded = list_unanswered(inventory, policy, cases), _list_recorded(cases)
    names = [*tools, *inventory.unstubbable]
    unlisted = [each for each in inventory.toolsets if each.problem]
    if not (names or unlisted):
        return
    lines = ["Nothing was run: no tool of your agent may really run until you set tools.live."]
    if tools:
        answers = "stub, recording or backend method" if policy.backend else "stub or recording"
        lines.append(f"These have no {answers}: {listed(tools, MOST_NAMES)}.")
    lines += [f"No stub can stand for {what}." for what in inventory.unstubbable.values()]
    lines += [f"The tools of {each} could not be listed: {each.problem}" for each in unlisted]
    lines.append("Add one of these to the command, or to evaluate() or the pytest marker:")
    if policy.unread_file:
        lines.append(_offer(f"config={policy.unread_file}", "read this file of another folder"))
    lines.append(_offer("tools.live=[]", "none runs, and each call's error gives the stub to add"))
    if names:
        spelt = ",".join(map(_spell, names))
        lines.append(_offer(f"tools.live=[{spelt}]", "these really run: drop any that is not safe"))
    lines.append(_offer("tools.live=all", "every tool really runs, as in `adk eval`"))
    if recorded.intersection(tools):
        enough = recorded.issuperset(names) and not unlisted
        use = "tools.recorded=true" if enough else "tools={recorded:true,live:[]}"
        lines.append(_offer(use, "answer from the responses in the cases"))
    if tools:
        lines += _offer_stubs(tools, policy)
    raise BadInput("\n".join(lines))


def list_unanswered(inventory: Inventory, policy: ToolPolicy, cases: Sequence[Case]) -> list[str]:
    """The tools that no stub, recording, backend method or replay would answer."""
    answered = {*policy.stubs, *policy.backend_methods}.union(*(case.tools for case in cases))
    if policy.options.recorded:
        answered |= _list_recorded(cases)
    return [] if policy.replays else [name for name in inventory.ordinary if name not in answered]


def _list_recorded(cases: Sequence[Case]) -> set[str]:
    return {name for case in cases for name in Recordings(case).names}


def _offer_stubs(tools: list[str], policy: ToolPolicy) -> list[str]:
    if policy.options.stubs:
        head = f"Or add stubs to {policy.options.stubs}, with the results filled in:"
    else:
        head = "Or add 'tools.stubs=tools.yaml', and fill in the results in that file:"
    return [head, *(f"  {_spell(name)}: {{returns: {{}}}}" for name in tools[:MOST_NAMES])]


def _offer(argument: str, meaning: str) -> str:
    """In quotes, it is the same argument to a shell and to Python."""
    return f"  {argument!r:<20} # {meaning}"


def _spell(name: str) -> str:
    """So that Hydra and YAML both read it as text."""
    return name if re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.ASCII) else dumps(name)
