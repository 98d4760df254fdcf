"""A case: what the user says, and what the judges expect. The agent sees only the first."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel

from evalkit._util.digest import digest

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")

Match = Literal["EXACT", "IN_ORDER", "ANY_ORDER"]


class ExpectedCall(BaseModel):
    name: str
    args: dict[str, Any] = {}


class Turn(BaseModel):
    """One message of the user's, with what should come of it."""

    user: str
    reference: str | None = None
    calls: list[ExpectedCall] | None = None
    """`None` expects nothing in particular; an empty list expects no call."""
    parts: list[dict[str, Any]] | None = None
    """The message as google-genai parts, where it is more than text."""


class Case(BaseModel):
    id: str
    turns: list[Turn]
    state: dict[str, Any] = {}
    """The session's initial state."""
    user_id: str = "user"
    events: list[dict[str, Any]] = []
    """ADK events that the session holds before the first turn."""
    scenario: dict[str, Any] | None = None
    """An ADK `conversation_scenario`, played by a model in place of fixed turns."""
    final_state: dict[str, Any] | None = None
    match: Match | None = None
    forbidden: list[str] | None = None
    """Tools that may not be called beyond the expected calls. `None` leaves it to the world."""
    facts: dict[str, Any] = {}
    """Whatever else the world's judges need, as JSON."""

    @property
    def question(self) -> str:
        """What the agent is given. Two cases that share it are the same case under two ids."""
        said = [turn.parts or " ".join(turn.user.casefold().split()) for turn in self.turns]
        return digest([said, self.state, self.scenario, *self.events])


def fingerprint(cases: Iterable[Case]) -> str:
    """Equal for the same cases in any order. Unset fields stay out, so new ones change nothing."""
    return digest(sorted(digest(c.model_dump(mode="json", exclude_defaults=True)) for c in cases))
