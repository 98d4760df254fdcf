"""What teaching a judge keeps: the `teaching` section of a calibration's JSON report."""

from typing import Literal

from pydantic import Field

from evalkit.stats.paired import Difference
from evalkit.store.records import NoteData
from evalkit.tasks.calibrate.record import Agreement

Finding = Literal["better", "worse", "unproven", "not_rewritten"]


class Rewrite(NoteData):
    """The coach's rubric. A resume reuses it, so the held-out cases never try a second one."""

    topic = "rubric_rewrite"

    taught_on: list[str]
    criteria: dict[str, str]


class Teaching(NoteData):
    topic = "teaching"

    simulated: bool
    taught_on: list[str]
    held_out: list[str]
    finding: Finding
    reason: str
    old_rubric: dict[str, str]
    new_rubric: dict[str, str] = Field(default_factory=dict)
    file: str | None = None
    """The name of the new rubric in the run folder."""
    agreement: Difference | None = None
    """The share of held-out answers on which the judge agrees with the truth."""
    before: Agreement | None = None
    after: Agreement | None = None
    left_out: int = 0
    """Held-out answers that one of the rubrics could not grade, because of an error."""
    tried_before: int = 0
    """Earlier rewrites of the old rubric that were tested on any of the same held-out cases."""
