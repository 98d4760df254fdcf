"""What became of every row and every conversation: the `harvest` section of the report."""
# ruff: noqa: RUF012  (pydantic copies the defaults)

from pydantic import BaseModel

from evalkit.store.records import NoteData

MOST_EXAMPLES = 5


class Rows(BaseModel):
    read: int = 0
    doubled: int = 0
    """Of those read."""
    broken: int = 0


class Cases(BaseModel):
    """What became of the failures. The three add up to them."""

    added: int = 0
    known: int = 0
    """The file had this conversation or this question already."""
    over_limit: int = 0


class Regression(BaseModel):
    """What became of the sample of passing conversations."""

    out: str
    added: int
    known: int


class Example(BaseModel):
    where: str
    why: str


class Skipped(BaseModel):
    count: int = 0
    examples: list[Example] = []


class Counts(NoteData):
    """Takes the place of the report's `counts`, where the run keeps only some attempts."""

    topic = "counts"

    passed: int
    failed: int
    error: int
    skipped: int


class Tally(NoteData):
    topic = "harvest"

    source: str
    out: str
    rows: Rows = Rows()
    conversations: int = 0
    counts: dict[str, int] = dict.fromkeys(("passed", "failed", "error", "skipped"), 0)
    """They add up to the conversations."""
    cases: Cases = Cases()
    regression: Regression | None = None
    skipped: dict[str, Skipped] = {}
    """By reason."""
    errors: list[Example] = []
    broken: list[Example] = []
    all_stored: bool = True
    """Whether the run holds every conversation, or only some failures and errors."""
