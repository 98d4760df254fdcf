"""A change of instructions, line by line."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

CONTEXT = 2


class DiffLine(NamedTuple):
    element: Literal["span", "del", "ins"]
    text: str


def changes(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, list[DiffLine]]:
    """By agent, for those whose instruction changed."""
    return {
        agent: _lines(before.get(agent, "").splitlines(), after.get(agent, "").splitlines())
        for agent in {**before, **after}
        if before.get(agent) != after.get(agent)
    }


def _lines(old: list[str], new: list[str]) -> list[DiffLine]:
    lines: list[DiffLine] = []
    for hunk in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(CONTEXT):
        if hunk[0][1] > 0:
            lines.append(DiffLine("span", "⋯"))
        for change, old_from, old_to, new_from, new_to in hunk:
            if change == "equal":
                lines += (DiffLine("span", text) for text in old[old_from:old_to])
            else:
                lines += (DiffLine("del", text) for text in old[old_from:old_to])
                lines += (DiffLine("ins", text) for text in new[new_from:new_to])
    return lines
