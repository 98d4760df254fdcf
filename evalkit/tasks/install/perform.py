"""`task=install`: makes a run's winner the live instruction."""

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.config.settings import Settings
from evalkit.loop.edit_display import show_edits
from evalkit.loop.record import LoopReport
from evalkit.reports import diff
from evalkit.reports.word_diff import find_changes
from evalkit.store.folder import RunFolder
from evalkit.store.install_path import Place
from evalkit.store.ledger import Entry, FileChange, Ledger
from evalkit.store.locate import locate
from evalkit.store.outcome import Outcome
from evalkit.tasks.install import alias, changes, live, loading_line, proof
from evalkit.tasks.install.winner import Winner


async def perform(settings: Settings) -> Outcome:
    if not settings.run:
        raise BadInput("task=install needs run=, the folder or MLflow id of a loop or a gate.")
    winner = Winner.of(locate(settings.run, settings.runs_dir, "run"))
    if not winner.texts:
        return _refused(_explain_no_text(winner))
    objections = [winner.objection] if winner.objection else []
    agent, place = None, Place.at(settings.install.path)
    try:
        agent = live.load(settings)
    except BadInput as error:
        objections += live.object_to_files(winner, settings, error)
    else:
        objections += live.object_to(winner, settings, agent)
        await agent.close()
    if not objections:  # or an edit since the gate would be told twice
        objections += proof.object_to_baseline(winner, place, agent)
    if not winner.objection:
        objections += proof.object_to_later_gates(winner, settings.runs_dir, place)
    objection = "\nAlso, ".join(objections)
    if objection and not _forced(settings, winner.run):
        return _refused(f"{objection}\nTo overrule that on the record: install.force=true")

    entry = changes.install(winner, place, settings.runs_dir, agent, forced=bool(objection))
    if loop := winner.run.history().read(LoopReport):
        show_edits(loop)
    _show(entry, place, objection, agent)
    tags = {
        "evalkit.installed_from": entry.run_id,
        "evalkit.gate": entry.decision or "none",
        "evalkit.forced": str(entry.forced).lower(),
        "evalkit.simulated": str(entry.simulated).lower(),
    }
    aliases = alias.move(
        entry.app, winner.texts, settings.runs_dir, options=settings.mlflow, tags=tags
    )
    section = {
        "installed": True,
        **entry.model_dump(include={"decision", "forced", "simulated"}),
        "files": {change.agent: str(place.folder / change.file) for change in entry.changes},
        "aliases": aliases,
        **(loop.model_dump(include={"edits"}) if loop else {}),
    }
    return Outcome(report={"install": section})


def _forced(settings: Settings, run: RunFolder) -> bool:
    """`run=` inherits a config, but overruling the gate takes saying so now."""
    inherited = run.manifest.config.get("install", {}).get("force")
    said = "install.force" in settings.given
    return settings.install.force and (said or not inherited)


def _explain_no_text(winner: Winner) -> str:
    if not (winner.decision and winner.decision.models):
        return "this run found nothing other than its baseline."
    model = ", ".join(winner.decision.models.candidate)
    mend = f"The gate said ship, so set the model to {model} in the agent's code."
    return (
        "this gate changed only the model, and task=install writes only instructions. "
        f"{f'Also, {winner.objection}' if winner.objection else mend}"
    )


def _refused(why: str) -> Outcome:
    terminal.complain(f"Not installed: {why}")
    return Outcome(Exit.NO, {"install": {"installed": False, "reason": why}})


def _show(entry: Entry, place: Place, objection: str, agent: AgentUnderTest | None) -> None:
    if entry.forced:
        terminal.warn(f"Forced, although {objection}")
        terminal.warn(f"That is recorded in {Ledger(place.folder).log}.")
    if entry.simulated:
        terminal.warn("This run was simulated, so it says nothing about a real model.")
    ledger = Ledger(place.folder)
    for change in entry.changes:
        path = place.folder / change.file
        done = "Already installed" if change.before == change.after else "Installed"
        terminal.say(f"{done}: {path}", "bold")
        _show_diff(change, ledger)
        loading_line.show(change.agent, path, agent)


def _show_diff(change: FileChange, ledger: Ledger) -> None:
    """From the text that was live, which need not be the run's baseline."""
    replaced = change.before or change.own or change.baseline
    old, new = ({change.agent: changes.text_of(ledger, each)} for each in (replaced, change.after))
    found = find_changes(old, new)
    diff.show(found, lambda: ledger.copy(ledger.keep(f"{diff.as_text(found)}\n".encode())))
