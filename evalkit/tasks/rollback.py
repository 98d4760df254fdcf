"""`task=rollback`: restores what the last install replaced."""

from evalkit._util import terminal
from evalkit.config.settings import Settings
from evalkit.store.install_path import Place
from evalkit.store.ledger import Ledger
from evalkit.store.locate import locate
from evalkit.store.outcome import Outcome
from evalkit.tasks.installation import alias, changes


async def perform(settings: Settings) -> Outcome:
    place = Place.at(settings.install.path)
    run_id = locate(settings.run, settings.runs_dir, "run").manifest.id if settings.run else None
    entry = changes.roll_back(place, run_id)

    terminal.say(f"Rolled back the install of {entry.run_dir.name}.", "bold")
    ledger, restored, withdrawn = Ledger(place.folder), {}, {}
    for change in entry.changes:
        path = place.folder / change.file
        terminal.say(f"Restored: {path}" if change.after else f"Removed, being the first: {path}")
        if text := changes.text_of(ledger, change.after):
            restored[change.agent] = text
        elif text := changes.text_of(ledger, change.before):
            withdrawn[change.agent] = text
    # The alias is in the store that the install used, wherever this command is run from.
    runs_dir = entry.runs_dir if entry.runs_dir.is_dir() else settings.runs_dir
    aliases = alias.move(
        entry.app, restored, runs_dir, enabled=settings.mlflow.enabled, withdrawn=withdrawn
    )
    files = {change.agent: str(place.folder / change.file) for change in entry.changes}
    return Outcome(report={"rollback": {"files": files, "aliases": aliases}})
