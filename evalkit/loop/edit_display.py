"""Pruning in the terminal: at the end of a loop, and again when its winner is installed."""

from evalkit._util import terminal
from evalkit._util.phrases import counted
from evalkit.loop.edit_wording import describe_change, describe_evidence, describe_pruning
from evalkit.loop.record import KeptEdit, LoopReport, UndoneEdit

MOST_UNDONE = 10


def show_opening(number: int, budget: int) -> None:
    terminal.say()
    terminal.say(f"Pruning candidate {number}, in up to {counted(budget, 'attempt')}", "bold")


def show_edits(report: LoopReport) -> None:
    if not report.pruning:
        return
    terminal.say()
    terminal.say(describe_pruning(report.pruning, len(report.edits)), "bold")
    for edit in report.edits:
        _show_edit("Kept", edit, "yellow" if edit.quotes else "green")
    # What the user may want to act on comes first.
    undone = sorted(report.pruning.undone, key=lambda each: each.why == "idle")
    for each in undone[:MOST_UNDONE]:
        _show_edit("Undone", each, "dim" if each.why == "idle" else "yellow")
    if more := undone[MOST_UNDONE:]:
        terminal.say(f"  The report has {len(more)} more that were undone.", "dim")


def _show_edit(fate: str, edit: KeptEdit | UndoneEdit, style: str) -> None:
    terminal.say(f"  {fate}: {edit.text} {describe_change(edit)}")
    terminal.say(f"    {describe_evidence(edit)}", style)
