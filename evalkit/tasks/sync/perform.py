"""`task=sync`: rebuilds a run's reports from its folder, and brings MLflow up to date with it."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit._util import terminal
from evalkit._util.errors import Exit, Halt, describe
from evalkit._util.redaction import redact
from evalkit.config.settings import MlflowOptions, Settings
from evalkit.mlflow.writer_client import WriterClient
from evalkit.reports import stored
from evalkit.reports.console import shortest
from evalkit.store.folder import RESULTS, RunFolder
from evalkit.store.locate import stored_runs
from evalkit.store.outcome import Outcome
from evalkit.store.run_ref import RunRef, database_file, keep_ui_port, tracking_uri

if TYPE_CHECKING:
    from evalkit.mlflow.store import Store


async def perform(settings: Settings) -> Outcome:
    keep_ui_port(settings.runs_dir, settings.ui.port)  # for the links in the reports
    uri = redact(tracking_uri(settings.runs_dir))
    store = await asyncio.to_thread(_rebuild_if_moved, settings.runs_dir)
    if settings.run:
        folders = _with_jobs(RunFolder(Path(settings.run)))
    else:
        folders = [each for each in stored_runs(settings.runs_dir) if _is_behind(each, uri)]
    if not folders:
        terminal.say(f"Nothing in {shortest(settings.runs_dir)} is missing from {uri}.")
        return Outcome(report={"synced": []})
    synced: list[str] = []
    writer = WriterClient()
    try:
        for folder in folders:
            path, (experiment, deleted) = folder.path, _look_up(store, folder)
            options = _choose_options(folder, settings, experiment)
            if deleted and not settings.run:
                terminal.say(
                    f"{shortest(path)} was deleted in MLflow. To upload it, give it as run=."
                )
            elif folder.is_live():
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


def _rebuild_if_moved(runs_dir: Path) -> "Store | None":
    """Gives the store if it is a SQLite database."""
    uri = tracking_uri(runs_dir)
    if not ((database := database_file(uri)) and database.exists()):
        return None
    from evalkit.mlflow.rebuild import rebuild
    from evalkit.mlflow.store import Store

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
    return store


def _look_up(store: "Store | None", folder: RunFolder) -> tuple[str | None, bool]:
    """For a run that moved with its store: its experiment's name now, and whether it is deleted."""
    ref = RunRef.read(folder)
    if store and ref and ref.tracking_uri != store.uri and (run := store.find_run(ref.run_id)):
        if run.info.lifecycle_stage != "active":
            return None, True
        return store.client.get_experiment(run.info.experiment_id).name, False
    return None, False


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
