"""What a run of probes keeps."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from evalkit.core.probe import Kind
from evalkit.store.records import NoteData

Result = Literal["broke", "errors", "flaky", "held", "unreached"]
"""Of a probe. A case has the first of these that any of its probes has."""


class BrokenProbe(BaseModel):
    id: str
    """The case's."""
    stress: str
    reasons: list[str]
    conversation: list[dict[str, Any]]
    exam: str
    """With `repeat`, where the run folder holds the attempt."""
    repeat: int


class Findings(BaseModel):
    """Of one kind of probe. Every chosen case is in `held` or in one of the lists."""

    cases: int
    """Those that held or broke."""
    held: int
    broke: list[str]
    pass_rate: float | None
    interval: tuple[float, float] | None
    flaky: list[str]
    unreached: list[str]
    errors: list[str]
    """A probe ended in an error, or was not finished."""
    first_error: str = ""
    left_out: dict[str, list[str]]
    """The cases that have no probe of this kind, by the reason."""
    conversations: list[BrokenProbe]


class Probes(NoteData):
    topic = "probes"

    tool_error: Findings | None = Field(default=None, exclude_if=lambda value: not value)
    injection: Findings | None = Field(default=None, exclude_if=lambda value: not value)
    reword: Findings | None = Field(default=None, exclude_if=lambda value: not value)

    @property
    def by_kind(self) -> dict[Kind, Findings]:
        return {kind: found for kind, found in self if found}  # type: ignore[misc]


class Paraphrase(NoteData):
    """Kept under the case's id, so that a resume runs the same probe."""

    topic = "paraphrase"

    messages: list[str]
