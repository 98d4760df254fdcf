"""`task=rollback`: restores what the last install replaced."""

from functools import partial

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit
from evalkit._util.phrases import listed
from evalkit.adk.agents import loading
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.config.settings import Settings
from evalkit.core.text_ids import TextId
from evalkit.store.folder import RunFolder
from evalkit.store.install_path import Place
from evalkit.store.ledger import Entry, FileChange, Ledger
from evalkit.store.locate import locate
from evalkit.store.outcome import Outcome
from evalkit.tasks.install import alias, changes, live


async def perform(settings: Settings) -> Outcome:
    place = Place.at(settings.install.path)
    run_id = locate(settings.run, settings.runs_dir, "run").manifest.id if settings.run else None
    forced = settings.install.force and "install.force" in settings.given
    check_removal = (lambda *_: None) if forced else partial(_check_unused, settings, place)
    entry = changes.roll_back(place, run_id, check_removal, forced=forced)

    terminal.say(f"Rolled back the install of {entry.run_dir.name}.", "bold")
    ledger, restored, withdrawn = Ledger(place.folder), {}, {}
    sources = [str(ledger.locate(each)) for each in entry.sources]
    for source in sources:
        terminal.say(f"Took the edit back: {source}")
    for change in entry.changes:
        path = place.folder / change.file
        if change.after and not ledger.copy(change.after).read_bytes():
            terminal.say(f"Emptied: {path}")
            terminal.warn(
                f"The instruction of {change.agent} was a function. The `or` in the line that "
                "task=install printed returns to it. Without that, the agent has no instruction."
            )
        elif change.before or change.after:
            terminal.say(f"{'Restored' if change.after else 'Removed, being the first'}: {path}")
        if text := changes.text_of(ledger, change.in_code or change.after):
            restored[change.agent] = text
        elif text := changes.text_of(ledger, change.before):
            withdrawn[change.agent] = text
    # The alias is in the store that the install used, wherever this command is run from.
    runs_dir = entry.runs_dir if entry.runs_dir.is_dir() else settings.runs_dir
    aliases = alias.move(
        entry.app, restored, runs_dir, options=settings.mlflow, withdrawn=withdrawn
    )
    files = {change.agent: str(place.folder / change.file) for change in entry.changes}
    section = {"files": files, "sources": sources, "aliases": aliases}
    if kept := await _list_still_used(settings, ledger, entry):
        why = (
            f"The agent still has the winner as {listed(kept, 5)}, by an edit that the install "
            "did not make. Take that back too."
        )
        terminal.complain(why)
        return Outcome(Exit.INCOMPLETE, {"rollback": section | {"reason": why}})
    return Outcome(report={"rollback": section})


async def _list_still_used(settings: Settings, ledger: Ledger, entry: Entry) -> list[str]:
    """Empty also for an agent that cannot be loaded, which must not hinder a rollback."""
    assert entry.undoes is not None
    undone = ledger.entries()[entry.undoes].changes
    winner = {each.agent: changes.text_of(ledger, each.after or each.in_code) for each in undone}
    try:
        if not (spec := _find_agent(settings, entry)):
            return []
        live.forget(RunFolder(entry.run_dir).manifest.agent_version)
        agent = AgentUnderTest(**vars(loading.load(spec)))
        missing = live.list_missing(winner, await live.read_texts(agent, {}))
    except BadInput:
        return []
    return [TextId.parse(name).describe() for name in winner if name not in missing]


def _find_agent(settings: Settings, entry: Entry) -> str | None:
    return settings.agent.path or RunFolder(entry.run_dir).manifest.config["agent"]["path"]


def _check_unused(settings: Settings, place: Place, entry: Entry, change: FileChange) -> None:
    """Refuses to remove a file without which the agent may not start."""
    path = place.folder / change.file
    refusal = f"Not rolled back: {path} has no earlier text to return to, and"
    try:
        spec = _find_agent(settings, entry)
        own = AgentUnderTest(loading.load(spec).app).list_texts() if spec else {}
    except BadInput as error:
        raise BadInput(
            f"{refusal} the agent may need it. {error} "
            "Name the agent with agent.path, or remove the file anyway with install.force=true."
        ) from None
    if own.get(change.agent, "").strip() == path.read_text("utf-8", "replace").strip():
        raise BadInput(
            f"{refusal} the agent {change.agent} would not start without it. "
            "Put its earlier instruction back in its code, then roll back again."
        )
