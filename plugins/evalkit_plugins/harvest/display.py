"""A harvest in the terminal."""

from evalkit._util import terminal
from evalkit_plugins.harvest.tally import MOST_EXAMPLES, Tally


def show(tally: Tally, *, simulated: bool) -> None:
    rows, cases, counts = tally.rows, tally.cases, tally.counts
    terminal.say()
    terminal.say(
        f"Rows: {rows.read:,} read from {tally.source} ({rows.doubled:,} doubled), "
        f"{rows.broken:,} broken"
    )
    for each in tally.broken[:MOST_EXAMPLES]:
        terminal.say(f"  {each.where}: {each.why}", "yellow")
    title = "Conversations (simulated grader)" if simulated else "Conversations"
    ends = ", ".join(f"{n:,} {status}" for status, n in counts.items())
    terminal.say(f"{title}: {tally.conversations:,} ({ends})", "bold")
    for reason, skipped in tally.skipped.items():
        first = skipped.examples[0]
        terminal.say(f"  {skipped.count:,} {reason}, such as {first.where}: {first.why}")
    for each in tally.errors:
        terminal.say(f"  error in {each.where}: {each.why}", "yellow")
    terminal.say(f"Cases: {cases.added:,} added to {tally.out}, {cases.known:,} already there")
    if kept := tally.regression:
        terminal.say(
            f"Passing cases: {kept.added:,} added to {kept.out}, {kept.known:,} already there"
        )
    if cases.over_limit:
        terminal.warn(
            f"{cases.over_limit:,} more failures were over harvest.limit. "
            "Raise it, or harvest again to add the next ones."
        )
    if not counts["passed"] + counts["failed"] + counts["error"]:
        terminal.warn("No conversation was judged.")
