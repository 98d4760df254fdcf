"""The places in a file where a text of the agent may be written."""

from collections.abc import Callable
from dataclasses import dataclass

from evalkit.core.text_ids import TextId

FIELDS = ("instruction", "static_instruction", "description")
SHORTEST_PART = 20
"""A shorter string of no known owner may occur in a text by chance."""

Owner = tuple[str, str]
"""The name of an agent or a tool, and which of its `FIELDS`."""


@dataclass(frozen=True)
class Spot:
    text: str
    """As the agent would have it, stripped."""
    owner: Owner | None
    """`None` where the file does not show whose it is, as of a constant."""
    rewrite: Callable[[str], str | None]
    """Gives the whole file with another text here, or `None` if that cannot be written."""
    constant: str | None = None
    """The name that a Python module gives it."""


def get_owner(name: str) -> Owner:
    """The same for a tool that agents share, and for an `AgentTool` and its agent."""
    target = TextId.parse(name)
    return (target.tool, "description") if target.tool else (target.agent, target.kind)


def pad_like(old: str, text: str) -> str:
    """The text, between the white space that `old` has at its ends."""
    return old[: len(old) - len(old.lstrip())] + text + old[len(old.rstrip()) :]
