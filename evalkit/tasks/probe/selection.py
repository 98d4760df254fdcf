"""The cases to probe, and the answers to them that an earlier run already holds."""

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.phrases import counted
from evalkit._util.redaction import redact_model
from evalkit.config.settings import Settings
from evalkit.core.case import Case, fingerprint
from evalkit.core.transcript import Transcript
from evalkit.evalsets import splits
from evalkit.job import selection
from evalkit.parts.world import World
from evalkit.runner.exam import Run
from evalkit.store.earlier import EarlierRun
from evalkit.store.records import Instructions, Manifest


def leave_out_sealed(settings: Settings, world: World) -> Settings:
    """With `cases` narrowed to those outside `test`, which a plain exam may include."""
    chosen = selection.select(settings, world)[0]
    sealed = _find_sealed(world, chosen) if settings.split is None else set()
    if not sealed:
        return settings
    kept = [case.id for case in chosen if case.id not in sealed]
    if not kept or (settings.cases and "cases" in settings.given):
        raise BadInput(f"{min(sealed)!r} is in test, which is never probed. Choose other cases.")
    terminal.say(f"Left out, since test is never probed: {counted(len(sealed), 'case')}.")
    return settings.model_copy(update={"cases": kept})


def _find_sealed(world: World, cases: list[Case]) -> set[str]:
    """A plain list of cases has no `test` until a run has split it."""
    earlier = world.recall_splits(world.default_cases()) if world.recall_splits else {}
    if not (world.declares_splits or "test" in earlier.values()):
        return set()
    return splits.find_sealed(world) & {case.id for case in cases}


def open_earlier(settings: Settings) -> EarlierRun | None:
    """That of `run=`. A resume has already taken what it needs of it."""
    if not settings.run or settings.resumed:
        return None
    return EarlierRun.open(settings.run, settings.runs_dir, "run", settings.task.name)


def find_reusable(
    earlier: EarlierRun, run: Run, cases: list[Case], instructions: Instructions
) -> dict[tuple[str, int], Transcript]:
    """By case and repeat. They are judged anew, so only the agent's side must be unchanged."""
    then, now = earlier.folder.manifest, run.folder.manifest
    old, new = then.agent_version, now.agent_version
    is_same = old and new and not old.list_changes(new) and _read_setup(then) == _read_setup(now)
    if run.context.remote or not is_same or earlier.exam.instructions != instructions:
        terminal.say("That run may be of another version of the agent, so the cases run anew.")
        return {}
    ids = {fingerprint([redact_model(case)]): case.id for case in cases}
    found = {
        (name, each.repeat): each.transcript
        for each in earlier.attempts
        if (name := ids.get(fingerprint([each.case]))) and not each.transcript.error
    }
    terminal.say(f"Reusing {counted(len(found), 'attempt')} of that run.")
    return found


def _read_setup(run: Manifest) -> list[object]:
    models = {(m.role, m.name, m.address) for m in run.models if m.role == "agent"}
    tools = [run.config.get("tools", {}).get(key) for key in ("recorded", "confirm")]
    return [models, tools, *map(run.config.get, ("model", "user", "seed"))]
