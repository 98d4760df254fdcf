"""A case: what the user says, and what the judges expect. The agent sees only the first."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel

from evalkit._util.digest import digest
from evalkit.core.assertions import Assertions
from evalkit.core.stubs import Artifact, Confirm, RecordedCall, Stubs

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")

Match = Literal["EXACT", "IN_ORDER", "ANY_ORDER"]

_FROM_EXTRA_COLUMNS = {"tags", "critical", "assertions", "facts", "tools", "confirm"}

# Left out wherever cases are compared. Runs that were stored without them are of the same cases.
_INCIDENTAL: dict[str, Any] = {
    "session_id": True,
    "extra_columns": True,
    "turns": {"__all__": {"recorded"}},
    "artifacts": {"__all__": {"path"}},
}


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
    recorded: list[RecordedCall] = []
    """The tool responses that the evalset holds for this turn, in its order."""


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
    tags: list[str] = []
    critical: bool = False
    """Whether its failure fails the exam, whatever the pass rate."""
    assertions: Assertions | None = None
    tools: Stubs = {}
    confirm: Confirm | None = None
    """The answer to a tool's request for confirmation. `None` leaves it to the run."""
    artifacts: dict[str, Artifact] = {}
    session_id: str | None = None
    extra_columns: bool = False
    """Whether a table's row set its tags, assertions, facts or the like."""

    @property
    def question(self) -> str:
        """What the agent is given. Two cases that share it are the same case under two ids."""
        said = [turn.parts or " ".join(turn.user.casefold().split()) for turn in self.turns]
        given = [said, self.state, self.scenario, *self.events]
        if (self.tools or self.confirm or self.artifacts) and not self.extra_columns:
            given.append(_dump(self, {"tools", "confirm", "artifacts"}))
        return digest(given)


_GRADED = set(Case.model_fields) - {"tags", "critical"}


def drop_extra_columns(case: Case) -> Case:
    """The case as a run that read only a table's main columns has it."""
    if not case.extra_columns:
        return case
    dropped = {*_FROM_EXTRA_COLUMNS, "extra_columns"}
    return Case(**{name: value for name, value in case if name not in dropped})


def fingerprint(cases: Iterable[Case]) -> str:
    """Equal for the same cases in any order. Unset fields stay out, so new ones change nothing.

    So do a table's extra columns, which the fingerprints in stored runs never covered.
    """
    return digest(sorted(digest(_dump(drop_extra_columns(case))) for case in cases))


def fingerprint_columns(cases: Iterable[Case]) -> str:
    """Of what `fingerprint` leaves out: a table's extra columns."""
    rows = (case for case in cases if case.extra_columns)
    return digest(sorted(digest(_dump(case, {"id", *_FROM_EXTRA_COLUMNS})) for case in rows))


def is_same_case(one: Case, other: Case) -> bool:
    """Whether verdicts on the two can be paired. Tags and `critical` change no verdict."""
    return one == other or _dump(one, _GRADED) == _dump(other, _GRADED)


def digest_case(case: Case) -> str:
    """Equal for cases whose verdicts can be paired."""
    return digest(_dump(case, _GRADED))


def _dump(case: Case, fields: set[str] | None = None) -> dict[str, Any]:
    return case.model_dump(mode="json", include=fields, exclude=_INCIDENTAL, exclude_defaults=True)
