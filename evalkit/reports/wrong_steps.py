"""Failures by their first wrong step, for the terminal and the page."""

from evalkit._util import terminal
from evalkit.core.blame import UNTOLD
from evalkit.parts.section import Table
from evalkit.reports.sections import Content
from evalkit.stats.wrong_steps import WrongSteps

MOST_IN_TERMINAL = 5
MOST_ON_PAGE = 50


def show_wrong_steps(steps: WrongSteps) -> None:
    """Not where all that it could say is that a lone agent answered wrongly."""
    if len(steps.team.agents) < 2 and all(b.step in ("answer", "unknown") for b in steps.attempts):
        return
    if steps.attempts:
        table, rest = _tabulate(steps, MOST_IN_TERMINAL)
        terminal.table([each.lower() for each in table.headers], table.rows)
        if rest:
            terminal.say(rest, "dim")
        terminal.say()


def tabulate_wrong_steps(steps: WrongSteps) -> list[Content]:
    table, rest = _tabulate(steps, MOST_ON_PAGE)
    blocks: list[str | Table] = [table, rest] if rest else [table]
    return [Content("first_wrong_steps", {}, blocks, {})] if steps.attempts else []


def _tabulate(steps: WrongSteps, most: int) -> tuple[Table, str]:
    """The largest groups, and a sentence on the rest if there are any."""
    shown = steps.attempts.most_common(most)
    rows = [
        [f"{n:,}", blame.describe(), blame.agent or UNTOLD, ", ".join(steps.examples[blame])]
        for blame, n in shown
    ]
    rest = steps.attempts.total() - sum(n for _, n in shown)
    table = Table(["Attempts", "First wrong step", "Taken by", "For example"], rows)
    return table, f"The JSON report groups the other {rest:,}." if rest else ""
