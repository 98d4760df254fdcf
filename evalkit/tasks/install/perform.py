"""`task=install`: makes a run's winner the live instruction, and sees that the agent uses it."""

from contextlib import ExitStack
from functools import partial

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit
from evalkit.adk.agents.own_files import list_own_files
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.config.settings import Settings
from evalkit.loop.edit_display import show_edits
from evalkit.loop.record import LoopReport
from evalkit.store.folder import RunFolder
from evalkit.store.install_path import Place
from evalkit.store.ledger import Entry, Ledger
from evalkit.store.locate import locate
from evalkit.store.outcome import Outcome
from evalkit.store.records import Instructions
from evalkit.tasks.install import (
    alias,
    changes,
    code_edits,
    display,
    effect,
    live,
    loading_line,
    project,
    proof,
)
from evalkit.tasks.install.code_edits import CodeEdit
from evalkit.tasks.install.winner import Winner


async def perform(settings: Settings) -> Outcome:
    if not settings.run:
        raise BadInput("task=install needs run=, the folder or MLflow id of a loop or a gate.")
    winner = Winner.of(locate(settings.run, settings.runs_dir, "run"))
    if not winner.texts:
        return _refused(_explain_no_text(winner))
    place = Place.at(settings.install.path)
    agent, own, objection = await _check(winner, settings, place)
    if objection and not _forced(settings, winner.run):
        return _refused(f"{objection}\nTo overrule that on the record: install.force=true")

    # Now, while the agent's modules are still those that it was built from.
    loading = {
        name: list(loading_line.describe(name, place.folder / file, agent))
        for name, file in changes.name_files(winner, place).items()
    }
    with Ledger(place.folder).lock():
        entry, edit, failure = await _write(winner, settings, agent, own, forced=bool(objection))
    if loop := winner.run.history().read(LoopReport):
        show_edits(loop)
    display.show_changes(entry, place, objection)
    # Before the last look at the agent, which may load its prompt by that alias.
    aliases = _move_alias(entry, winner, settings)
    problem = "" if entry.sources else await effect.check(winner, settings, agent)
    advice = display.advise(entry, place, loading, edit, failure) if problem else ""
    if needed := bool(edit.files and (problem or entry.sources)):
        display.show_edit(edit, made=bool(entry.sources))
    display.show_effect(agent, problem, advice, loading)
    section = {
        "installed": not problem,
        **({"reason": problem, "advice": advice, "edit_failed": bool(failure)} if problem else {}),
        **entry.model_dump(include={"decision", "forced", "simulated"}),
        "files": {c.agent: str(place.folder / c.file) for c in entry.changes if c.after},
        "code_edit": {"diff": edit.diff, "made": bool(entry.sources)} if needed else None,
        "aliases": aliases,
        **(loop.model_dump(include={"edits"}) if loop else {}),
    }
    return Outcome(Exit.INCOMPLETE if problem else Exit.DONE, {"install": section})


async def _check(
    winner: Winner, settings: Settings, place: Place
) -> tuple[AgentUnderTest | None, Instructions, str]:
    """The agent if it can be loaded, its texts, and what speaks against the install."""
    objections = [winner.objection] if winner.objection else []
    agent, own = None, {}
    try:
        agent = live.load(settings)
    except BadInput as error:
        objections += live.object_to_files(winner, settings, error)
    else:
        own = await live.read_texts(agent, winner.texts)
        has_it = not live.list_missing(winner.texts, own)
        objections += live.object_to(winner, settings, agent, has_it=has_it)
    if not objections:  # or an edit since the gate would be told twice
        objections += proof.object_to_baseline(winner, place, agent)
    if not winner.objection:
        objections += proof.object_to_later_gates(winner, settings.runs_dir, place)
        objections += project.object_to(winner, settings)
    return agent, own, "\nAlso, ".join(objections)


async def _write(
    winner: Winner,
    settings: Settings,
    agent: AgentUnderTest | None,
    own: Instructions,
    *,
    forced: bool,
) -> tuple[Entry, CodeEdit, str]:
    """With the edit that the agent needs, and why that was taken back, if it was."""
    place, edit, failure = Place.at(settings.install.path), CodeEdit(), ""
    if agent and agent.folder:
        files = list_own_files(agent, settings.exam_paths).values()
        edit = code_edits.plan(winner.texts, own, files, place, agent.folder)
    install = partial(changes.install, winner, place, settings.runs_dir, agent, forced=forced)
    if edit.is_whole and settings.install.edit and "install.edit" in settings.given:
        with ExitStack() as unless_it_works:
            entry, take_back = install(edit=edit)
            unless_it_works.callback(take_back)
            if not (failure := await effect.check(winner, settings, agent, others=own)):
                unless_it_works.pop_all()
                return entry, edit, ""
        edit = CodeEdit(unplaced=edit.placed)
    return install()[0], edit, failure


def _move_alias(entry: Entry, winner: Winner, settings: Settings) -> dict[str, int]:
    tags = {
        "evalkit.installed_from": entry.run_id,
        "evalkit.gate": entry.decision or "none",
        "evalkit.forced": str(entry.forced).lower(),
        "evalkit.simulated": str(entry.simulated).lower(),
    }
    return alias.move(
        entry.app, winner.texts, settings.runs_dir, options=settings.mlflow, tags=tags
    )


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
