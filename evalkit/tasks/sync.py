"""`task=sync`: rebuilds a run's reports from its folder, and brings MLflow up to date with it."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit._util import terminal
from evalkit._util.errors import Exit, Halt, describe
from evalkit._util.redaction import redact
from evalkit.config.settings import MlflowOptions, Settings
from evalkit.reports import stored
from evalkit.reports.console import shortest
from evalkit.reports.mlflow.writer_client import WriterClient
from evalkit.store.folder import RESULTS, RunFolder
from evalkit.store.locate import stored_runs
from evalkit.store.outcome import Outcome
from evalkit.store.run_ref import RunRef, database_file, keep_ui_port, tracking_uri

if TYPE_CHECKING:
    from evalkit.reports.mlflow.rebuild import Successor


async def perform(settings: Settings) -> Outcome:
    keep_ui_port(settings.runs_dir, settings.ui.port)  # for the links in the reports
    uri = redact(tracking_uri(settings.runs_dir))
    successors = await asyncio.to_thread(_rebuild_if_moved, settings.runs_dir)
    named = _with_jobs(RunFolder(Path(settings.run))) if settings.run else []
    folders = {each.path: each for each in named}
    experiments: dict[Path, str] = {}
    for folder in stored_runs(settings.runs_dir):
        ref = RunRef.read(folder)
        if ref and (successor := successors.get(ref.run_id)):
            if successor.deleted:  # by someone, in MLflow, so it is not uploaded again
                _point_at(folder, ref, successor.run_id, uri)
            else:
                folders[folder.path], experiments[folder.path] = folder, successor.experiment
        elif not named and _is_behind(folder, uri):
            folders[folder.path] = folder
    if not folders:
        terminal.say(f"Nothing in {shortest(settings.runs_dir)} is missing from {uri}.")
        return Outcome(report={"synced": []})
    synced: list[str] = []
    writer = WriterClient()
    try:
        for path, folder in folders.items():
            options = _choose_options(folder, settings, experiments.get(path))
            if folder.is_live():
                terminal.say(f"{shortest(path)} is still running, and uploads itself.")
            elif problem := await asyncio.to_thread(
                _sync, folder, writer, options, settings.runs_dir
            ):
                terminal.complain(f"Cannot upload {shortest(path)} to {uri}: {problem}")
                return Outcome(Exit.INCOMPLETE, {"synced": synced})
            else:
                terminal.say(f"Uploaded {shortest(path)}")
                synced.append(str(path))
    finally:
        writer.kill()
    return Outcome(report={"synced": synced})


def _rebuild_if_moved(runs_dir: Path) -> "dict[str, Successor]":
    """Gives the runs that this rebuild or an earlier one made, by their former ids."""
    uri = tracking_uri(runs_dir)
    if not ((database := database_file(uri)) and database.exists()):
        return {}
    from evalkit.reports.mlflow.rebuild import find_successors, rebuild
    from evalkit.store.mlflow_store import Store

    try:
        store = Store(uri, runs_dir)
        rebuilt = rebuild(store)
    except Exception as error:
        raise Halt(f"Cannot bring {redact(uri)} up to date: {describe(error)[:300]}") from error
    if rebuilt:
        terminal.say(
            "The folder of runs has moved, so MLflow's store was rebuilt. "
            f"The old one is in {shortest(rebuilt.old_store)}."
        )
        for each in rebuilt.left_behind:
            terminal.warn(f"MLflow still looks for {each}.")
    return find_successors(store)


def _point_at(folder: RunFolder, ref: RunRef, run_id: str, uri: str) -> None:
    update = {"run_id": run_id, "former_ids": [*ref.former_ids, ref.run_id], "tracking_uri": uri}
    ref.model_copy(update=update).write(folder)


def _with_jobs(folder: RunFolder) -> list[RunFolder]:
    others = stored_runs(folder.path.parent) if folder.manifest.is_sweep else []
    return [folder, *(each for each in others if each.manifest.sweep == folder.manifest.id)]


def _is_behind(folder: RunFolder, uri: str) -> bool:
    ref, results = RunRef.read(folder), folder.path / RESULTS
    size = results.stat().st_size if results.exists() else 0
    return ref is None or (ref.tracking_uri, ref.synced_bytes) != (uri, size)


def _choose_options(folder: RunFolder, settings: Settings, experiment: str | None) -> MlflowOptions:
    """The run's own choices stand, except where the command line makes new ones."""
    given = {key.removeprefix("mlflow.") for key in settings.given}
    own = folder.manifest.config["mlflow"] | ({"experiment": experiment} if experiment else {})
    return MlflowOptions(**own | settings.mlflow.model_dump(include=given) | {"enabled": True})


def _sync(
    folder: RunFolder, writer: WriterClient, options: MlflowOptions, runs_dir: Path
) -> str | None:
    history = folder.history()
    writer.follow(folder, options, runs_dir)
    writer.wait_for_traces()
    stored.write_pages(folder, history)
    problem = writer.wait_for_upload()
    stored.write_json_report(folder, stored.json_report(folder, history))
    return problem
