"""A change of instructions as a unified diff."""

import difflib
from collections.abc import Mapping


def unified(
    before: Mapping[str, str], after: Mapping[str, str], names: tuple[str, str], context: int = 3
) -> str:
    """For each agent whose instruction changed. `names` head the two sides, with {} for it."""
    lines: list[str] = []
    for agent in {**before, **after}:
        old, new = (texts.get(agent, "").splitlines() for texts in (before, after))
        old_name, new_name = (name.format(agent) for name in names)
        lines += difflib.unified_diff(old, new, old_name, new_name, n=context, lineterm="")
    return "\n".join(lines)
