"""What the protocol of a remote agent may not show, so that it never counts as not happening."""

from collections.abc import Collection, Mapping
from typing import Literal

Aspect = Literal["calls", "inner_calls", "state", "tokens", "cost"]

Unseen = dict[Aspect, str]
"""For each aspect that is hidden, the reason."""

WORDS: dict[Aspect, str] = {
    "calls": "its tool calls",
    "inner_calls": "the calls of its inner agents",
    "state": "its final state",
    "tokens": "all its tokens",
    "cost": "its cost",
}

IN_PART: frozenset[Aspect] = frozenset({"inner_calls", "tokens"})
"""What does show of these is enough to fail an attempt, though not to pass it."""


def explain_lack(needs: Collection[Aspect], unseen: Mapping[Aspect, str]) -> str | None:
    """As in "its cost, which cannot be seen: ...". `None` if all that is needed shows."""
    lacking = next((each for each in WORDS if each in needs and each in unseen), None)
    return lacking and f"{WORDS[lacking]}, which cannot be seen: {unseen[lacking]}"
