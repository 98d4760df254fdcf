"""Installs a winner, or takes the last install back. No text that was there is ever lost."""

import os.path
from collections.abc import Callable
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.files import read_text
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.core.text_ids import TextId
from evalkit.reports.console import shortest
from evalkit.store.install_path import Place, check_outside_packages
from evalkit.store.ledger import Entry, FileChange, Ledger, SourceChange
from evalkit.tasks.install import code_edits
from evalkit.tasks.install.code_edits import CodeEdit
from evalkit.tasks.install.loading_line import name_function
from evalkit.tasks.install.winner import Winner


def install(
    winner: Winner,
    place: Place,
    runs_dir: Path,
    live: AgentUnderTest | None,
    *,
    forced: bool,
    edit: CodeEdit | None = None,
) -> tuple[Entry, Callable[[], None]]:
    """Also returns what takes it back without a trace. The caller holds the ledger's lock.

    One rollback undoes a run's install, however many commands it took.
    """
    ledger, manifest, edit = Ledger(place.folder), winner.run.manifest, edit or CodeEdit()
    own = live.list_texts() if live and live.folder else {}
    changes = []
    for agent, name in name_files(winner, place).items():
        before, text = ledger.keep_current(name), _keep_text(ledger, winner.texts[agent])
        has_it = own.get(agent, "").strip() == winner.texts[agent].strip()
        # A copy that nothing reads would go stale, and then pass for the live text.
        in_code = agent in edit.placed or (has_it and not before)
        changes.append(
            FileChange(
                agent=agent,
                file=name,
                before=before,
                after=None if in_code else text,
                baseline=_keep_baseline(ledger, agent, winner.baseline.get(agent, "")),
                own=_keep_own(ledger, agent, live, winner.texts[agent]),
                in_code=text if in_code else None,
            )
        )
    entry = Entry(
        app=manifest.agent or "agent",
        run_id=manifest.id,
        run_dir=winner.run.path,
        runs_dir=runs_dir,
        decision=winner.decision.decision if winner.decision else None,
        forced=forced,
        simulated=manifest.simulated,
        changes=changes,
        sources=[_keep_source(ledger, path, *sides) for path, sides in edit.files.items()],
    )
    if not entry.sources and all(change.before == change.after for change in changes):
        return entry, lambda: None
    index, last = next(reversed(ledger.active_installs().items()), (None, None))
    if last and not last.sources and _list_left(last) == _list_found(entry):
        for change, first in zip(changes, last.changes, strict=True):
            change.before = first.before
        entry.forced |= last.forced
        return entry, ledger.apply(entry, replaces=index)
    return entry, ledger.apply(entry)


def name_files(winner: Winner, place: Place) -> dict[str, str]:
    files = place.files(winner.texts, winner.baseline.keys() - winner.texts.keys())
    for name in files.values():
        check_outside_packages(place.folder / name)
    return files


def roll_back(
    place: Place,
    run_id: str | None,
    check_removal: Callable[[Entry, FileChange], None],
    *,
    forced: bool,
) -> Entry:
    """Takes back the last install at the place: that of one run, if `run_id` is given.

    `check_removal` may refuse, for a file that has no earlier text to return to.
    """
    ledger = Ledger(place.folder)
    _last_install(ledger, place, run_id)  # refuses before the lock makes any folder
    with ledger.lock():
        index, undone = _last_install(ledger, place, run_id)
        sources = [each for old in undone.sources if (each := _undo(ledger, old, forced=forced))]
        changes = []
        for old in undone.changes:
            check_outside_packages(place.folder / old.file)
            found = ledger.keep_current(old.file)
            # Where there was no file, one is left all the same: by now an agent may load it.
            restored = found or old.before if old.in_code else old.before or old.own or old.baseline
            if found and not restored:
                check_removal(undone, old)
            in_code = old.in_code and (old.own or old.baseline)
            changes.append(
                FileChange(
                    agent=old.agent, file=old.file, before=found, after=restored, in_code=in_code
                )
            )
            if found and found not in (old.after, restored):
                terminal.warn(
                    f"{place.folder / old.file} was edited after the install. "
                    f"That text is kept at {ledger.copy(found)}."
                )
        update = {"changes": changes, "sources": sources, "undoes": index}
        entry = Entry(**undone.model_dump(exclude={"at"}) | update)
        ledger.apply(entry)
    return entry


def _undo(ledger: Ledger, source: SourceChange, *, forced: bool) -> SourceChange | None:
    path, kept = ledger.locate(source), ledger.copy(source.before)
    check_outside_packages(path)
    restored = code_edits.undo(path, kept.read_bytes(), ledger.copy(source.after).read_bytes())
    if restored is not None:
        return _keep_source(ledger, path, path.read_bytes(), restored)
    why = f"the lines that the install wrote in {shortest(path)} have been edited since"
    if not forced:
        raise BadInput(
            f"Not rolled back: {why}, and that work would be lost. The file as it was before the "
            f"install is at {shortest(kept)}.\n"
            "To leave that file as it is and roll back the rest: install.force=true"
        )
    terminal.warn(f"Left as it is, since {why}.")
    return None


def _keep_source(ledger: Ledger, path: Path, before: bytes, after: bytes) -> SourceChange:
    relative = Path(os.path.relpath(path, ledger.folder.resolve()))
    return SourceChange(path=relative, before=ledger.keep(before), after=ledger.keep(after))


def _list_left(entry: Entry) -> list[object]:
    return [entry.run_id, *((each.file, each.after) for each in entry.changes)]


def _list_found(entry: Entry) -> list[object]:
    return [entry.run_id, *((each.file, each.before) for each in entry.changes)]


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


def warn_if_never_compared(ledger: Ledger, change: FileChange) -> None:
    known = (text_of(ledger, change.baseline), text_of(ledger, change.after or change.in_code))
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
