"""What became of every row and every conversation: the `harvest` section of the report."""

from pydantic import BaseModel

from evalkit import terminal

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


class Example(BaseModel):
    where: str
    why: str


class Skipped(BaseModel):
    count: int = 0
    examples: list[Example] = []


class Tally(BaseModel):
    source: str
    out: str
    rows: Rows = Rows()
    conversations: int = 0
    counts: dict[str, int] = dict.fromkeys(("passed", "failed", "error", "skipped"), 0)
    """They add up to the conversations."""
    cases: Cases = Cases()
    skipped: dict[str, Skipped] = {}
    """By reason."""
    errors: list[Example] = []
    broken: list[Example] = []
    all_stored: bool = True
    """Whether the run holds every conversation, or only some failures and errors."""

    def show(self, *, simulated: bool) -> None:
        rows, cases, counts = self.rows, self.cases, self.counts
        terminal.say()
        terminal.say(
            f"Rows: {rows.read:,} read from {self.source} ({rows.doubled:,} doubled), "
            f"{rows.broken:,} broken"
        )
        for each in self.broken[:MOST_EXAMPLES]:
            terminal.say(f"  {each.where}: {each.why}", "yellow")
        title = "Conversations (simulated grader)" if simulated else "Conversations"
        ends = ", ".join(f"{n:,} {status}" for status, n in counts.items())
        terminal.say(f"{title}: {self.conversations:,} ({ends})", "bold")
        for reason, skipped in self.skipped.items():
            first = skipped.examples[0]
            terminal.say(f"  {skipped.count:,} {reason}, such as {first.where}: {first.why}")
        for each in self.errors:
            terminal.say(f"  error in {each.where}: {each.why}", "yellow")
        terminal.say(f"Cases: {cases.added:,} added to {self.out}, {cases.known:,} already there")
        if cases.over_limit:
            terminal.warn(
                f"{cases.over_limit:,} more failures were over harvest.limit. "
                "Raise it, or harvest again to add the next ones."
            )
        if not counts["passed"] + counts["failed"] + counts["error"]:
            terminal.warn("No conversation was judged.")
