"""Installs a winner, or takes the last install back. No text that was there is ever lost."""

from collections.abc import Callable
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.files import read_text
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.core.text_ids import TextId
from evalkit.store.install_path import Place, check_outside_packages
from evalkit.store.ledger import Entry, FileChange, Ledger
from evalkit.tasks.install.loading_line import name_function
from evalkit.tasks.install.winner import Winner


def install(
    winner: Winner, place: Place, runs_dir: Path, live: AgentUnderTest | None, *, forced: bool
) -> Entry:
    """Installing what is already there records nothing, so one rollback still undoes it."""
    files = place.files(winner.texts, winner.baseline.keys() - winner.texts.keys())
    for name in files.values():
        check_outside_packages(place.folder / name)
    ledger, manifest = Ledger(place.folder), winner.run.manifest
    with ledger.lock():
        changes = [
            FileChange(
                agent=agent,
                file=name,
                before=ledger.keep_current(name),
                after=_keep_text(ledger, winner.texts[agent]),
                baseline=_keep_baseline(ledger, agent, winner.baseline.get(agent, "")),
                own=_keep_own(ledger, agent, live, winner.texts[agent]),
            )
            for agent, name in files.items()
        ]
        entry = Entry(
            app=manifest.agent or "agent",
            run_id=manifest.id,
            run_dir=winner.run.path,
            runs_dir=runs_dir,
            decision=winner.decision.decision if winner.decision else None,
            forced=forced,
            simulated=manifest.simulated,
            changes=changes,
        )
        if any(change.before != change.after for change in changes):
            ledger.apply(entry)
    for change in changes:
        _warn_if_never_compared(ledger, change)
    return entry


def roll_back(
    place: Place, run_id: str | None, check_removal: Callable[[Entry, FileChange], None]
) -> Entry:
    """Takes back the last install at the place: that of one run, if `run_id` is given.

    `check_removal` may refuse, for a file that has no earlier text to return to.
    """
    ledger = Ledger(place.folder)
    _last_install(ledger, place, run_id)  # refuses before the lock makes any folder
    with ledger.lock():
        index, undone = _last_install(ledger, place, run_id)
        changes = []
        for old in undone.changes:
            check_outside_packages(place.folder / old.file)
            # Where there was no file, one is left all the same: by now an agent may load it.
            restored = old.before or old.own or old.baseline
            if (found := ledger.keep_current(old.file)) and not restored:
                check_removal(undone, old)
            changes.append(FileChange(agent=old.agent, file=old.file, before=found, after=restored))
            if found and found not in (old.after, restored):
                terminal.warn(
                    f"{place.folder / old.file} was edited after the install. "
                    f"That text is kept at {ledger.copy(found)}."
                )
        entry = Entry(**undone.model_dump(exclude={"at"}) | {"changes": changes, "undoes": index})
        ledger.apply(entry)
    return entry


def text_of(ledger: Ledger, copy: str | None) -> str:
    """A kept text as `instruction=` would read it. Empty if there is none, or it is no text."""
    try:
        return read_text(ledger.copy(copy), "the instruction").strip() if copy else ""
    except BadInput:
        return ""


def _keep_text(ledger: Ledger, text: str) -> str | None:
    return ledger.keep(f"{text.strip()}\n".encode()) if text.strip() else None


def _keep_baseline(ledger: Ledger, name: str, text: str) -> str | None:
    """A tool may well have had no description, and a rollback must still leave its file."""
    may_be_empty = TextId.parse(name).kind != "instruction"
    return _keep_text(ledger, text) or (ledger.keep(b"\n") if may_be_empty else None)


def _keep_own(ledger: Ledger, agent: str, live: AgentUnderTest | None, new: str) -> str | None:
    if not (live and live.folder):  # a world's agent loads no file
        return None
    if agent in (texts := live.list_texts()):
        own = texts[agent].strip()
        return None if own == new.strip() else ledger.keep(f"{own}\n".encode())
    return ledger.keep(b"") if name_function(agent, live) else None


def _warn_if_never_compared(ledger: Ledger, change: FileChange) -> None:
    known = (text_of(ledger, change.baseline), text_of(ledger, change.after))
    if change.before and text_of(ledger, change.before) not in ("", *known):
        terminal.warn(
            f"{ledger.folder / change.file} held a text that was not this run's baseline, so the "
            f"winner was never compared with it. It is kept at {ledger.copy(change.before)}."
        )


def _last_install(ledger: Ledger, place: Place, run_id: str | None) -> tuple[int, Entry]:
    overwritten: dict[str, Entry] = {}
    for index, entry in reversed(ledger.active_installs().items()):
        files = [change.file for change in entry.changes]
        if place.file in (None, *files) and run_id in (None, entry.run_id):
            if later := next(filter(None, map(overwritten.get, files)), None):
                raise BadInput(
                    f"The winner of {later.run_dir} was installed over it since. "
                    "Roll that back first."
                )
            return index, entry
        overwritten = dict.fromkeys(files, entry) | overwritten
    raise BadInput(
        f"There is no install{' of that run' if run_id else ''} to roll back at {place.path}. "
        "If it went elsewhere, set install.path."
    )
