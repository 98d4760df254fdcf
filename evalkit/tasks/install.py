"""`task=install`: makes a run's winner the live instruction."""

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit
from evalkit.config.settings import Settings
from evalkit.store.folder import RunFolder
from evalkit.store.install_path import Place
from evalkit.store.ledger import Entry, Ledger
from evalkit.store.locate import locate
from evalkit.store.outcome import Outcome
from evalkit.tasks.installation import alias, changes
from evalkit.tasks.installation.winner import Winner


async def perform(settings: Settings) -> Outcome:
    if not settings.run:
        raise BadInput("task=install needs run=, the folder or MLflow id of a loop or a gate.")
    winner = Winner.of(locate(settings.run, settings.runs_dir, "run"))
    if not winner.texts:
        return _refused("this run found nothing other than its baseline.")
    if winner.objection and not _forced(settings, winner.run):
        return _refused(f"{winner.objection}\nTo overrule that on the record: install.force=true")

    place = Place.at(settings.install.path)
    entry = changes.install(winner, place, settings.runs_dir)
    _show(entry, place, winner)
    tags = {
        "evalkit.installed_from": entry.run_id,
        "evalkit.gate": entry.decision or "none",
        "evalkit.forced": str(entry.forced).lower(),
        "evalkit.simulated": str(entry.simulated).lower(),
    }
    aliases = alias.move(
        entry.app, winner.texts, settings.runs_dir, enabled=settings.mlflow.enabled, tags=tags
    )
    section = {
        "installed": True,
        **entry.model_dump(include={"decision", "forced", "simulated"}),
        "files": {change.agent: str(place.folder / change.file) for change in entry.changes},
        "aliases": aliases,
    }
    return Outcome(report={"install": section})


def _forced(settings: Settings, run: RunFolder) -> bool:
    """`run=` inherits a config, but overruling the gate takes saying so now."""
    inherited = run.manifest.config.get("install", {}).get("force")
    said = "install.force" in settings.given
    return settings.install.force and (said or not inherited)


def _refused(why: str) -> Outcome:
    terminal.complain(f"Not installed: {why}")
    return Outcome(Exit.NO, {"install": {"installed": False, "reason": why}})


def _show(entry: Entry, place: Place, winner: Winner) -> None:
    if entry.forced:
        terminal.warn(f"Forced, although {winner.objection}")
        terminal.warn(f"That is recorded in {Ledger(place.folder).log}.")
    if entry.simulated:
        terminal.warn("This run was simulated, so it says nothing about a real model.")
    for change in entry.changes:
        path = str(place.folder / change.file)
        done = "Already installed" if change.before == change.after else "Installed"
        terminal.say(f"{done}: {path}", "bold")
        terminal.say(f"Load it in the agent {change.agent}, with Path from pathlib:")
        terminal.say(f"    instruction=Path({path!r}).read_text(encoding='utf-8').strip(),")
