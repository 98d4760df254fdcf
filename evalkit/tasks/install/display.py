"""An install in words: what it wrote, whether the agent uses it, and what is left to do."""

from evalkit._util import terminal
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.core.text_ids import TextId
from evalkit.reports import diff
from evalkit.reports.console import shortest
from evalkit.reports.word_diff import find_changes
from evalkit.store.install_path import Place
from evalkit.store.ledger import Entry, FileChange, Ledger
from evalkit.tasks.install import changes
from evalkit.tasks.install.code_edits import CodeEdit


def show_changes(entry: Entry, place: Place, objection: str) -> None:
    ledger = Ledger(place.folder)
    if objection:
        terminal.warn(f"Forced, although {objection}")
        terminal.warn(f"That is recorded in {ledger.log}.")
    if entry.simulated:
        terminal.warn("This run was simulated, so it says nothing about a real model.")
    for change in entry.changes:
        changes.warn_if_never_compared(ledger, change)
        if change.after:
            done = "Already written" if change.before == change.after else "Written"
            terminal.say(f"{done}: {place.folder / change.file}", "bold")
            _show_diff(change, ledger)


def show_edit(edit: CodeEdit, *, made: bool) -> None:
    terminal.say("Edited in the agent's files:" if made else "The agent needs this edit:", "bold")
    for line in edit.diff.split("\n"):
        terminal.say(line, {"+": "green", "-": "red"}.get(line[:1], ""))


def advise(
    entry: Entry, place: Place, loading: dict[str, list[str]], edit: CodeEdit, failure: str
) -> str:
    """For an agent that does not use the winner yet. `loading` has the code for each text."""
    lines = [f"An edit was tried and taken back, because {failure}"] if failure else []
    if edit.is_whole:
        lines.append("To make the edit above, add install.edit=true. Or keep the text in its file.")
    elif edit.files:
        lines.append("No file was edited, since the gate examined the texts only together.")
    for change in entry.changes:
        path = place.folder / change.file
        if change.agent in edit.unplaced:
            lines.append(
                f"No safe edit was found for {TextId.parse(change.agent).describe()}. Copy the "
                f"text of {shortest(path)} to where your code makes it, or load that file."
            )
        if change.after:
            lines += loading[change.agent]
    return "\n".join([*lines, "After an edit of your own, install again to check it."])


def show_effect(
    agent: AgentUnderTest | None, problem: str, advice: str, loading: dict[str, list[str]]
) -> None:
    if problem:
        terminal.say(advice)
        terminal.complain(f"Not in use yet: {problem}")
    elif agent and not agent.folder:
        terminal.say("\n".join(line for lines in loading.values() for line in lines))
        terminal.say("Installed. The world's agent uses it with instruction=installed.", "bold")
    else:
        terminal.say("Installed. The agent was loaded afresh, and uses the winner.", "bold")
        terminal.say("Restart an adk web that is already running.", "dim")


def _show_diff(change: FileChange, ledger: Ledger) -> None:
    """From the text that was live, which need not be the run's baseline."""
    replaced = change.before or change.own or change.baseline
    old, new = ({change.agent: changes.text_of(ledger, each)} for each in (replaced, change.after))
    found = find_changes(old, new)
    diff.show(found, lambda: ledger.copy(ledger.keep(f"{diff.as_text(found)}\n".encode())))
