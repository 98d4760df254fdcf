"""The agent's time by model and tool, as a table for the terminal and for the page."""

from evalkit._util import terminal
from evalkit.stats.latency import Latency, Timing

HEADERS = ["agent's seconds", "median", "95th percentile", "timed"]
UNTIMED = (
    "Not timed: what came from the cache, ended in error, or was hidden by another attempt's "
    "blocking tool."
)
MOST_ROWS = 12


def list_timings(latency: Latency) -> list[tuple[str, Timing]]:
    """Empty where nothing was timed, as in a replay. The slowest tools come first."""
    tools = sorted(latency.tools.items(), key=lambda each: -(each[1].p95 or 0))
    timings = [
        ("attempt", latency.attempt),
        *((f"model {name}", each) for name, each in latency.models.items()),
        *((f"tool {name}", each) for name, each in tools),
    ]
    return timings if any(each.timed for _, each in timings) else []


def format_row(name: str, timing: Timing) -> list[str]:
    figures = ("" if each is None else f"{each:,.2f}" for each in (timing.median, timing.p95))
    out_of = f" of {timing.timed + timing.untimed:,}" if timing.untimed else ""
    return [name, *figures, f"{timing.timed:,}{out_of}"]


def show(latency: Latency) -> None:
    if not (timings := list_timings(latency)):
        return
    terminal.table(HEADERS, [format_row(*each) for each in timings[:MOST_ROWS]])
    if hidden := len(timings[MOST_ROWS:]):
        terminal.say(f"The report has {hidden:,} more.", "dim")
    if any(each.untimed for _, each in timings):
        terminal.say(UNTIMED, "dim")
    terminal.say()
