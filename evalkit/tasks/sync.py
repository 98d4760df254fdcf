"""`task=sync`: rebuilds a run's reports from its folder, and brings MLflow up to date with it."""

import asyncio
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import Exit
from evalkit._util.redaction import redact
from evalkit.config.settings import MlflowOptions, Settings
from evalkit.reports import stored
from evalkit.reports.console import shortest
from evalkit.reports.mlflow.writer_client import WriterClient
from evalkit.store.folder import RESULTS, RunFolder
from evalkit.store.locate import stored_runs
from evalkit.store.outcome import Outcome
from evalkit.store.run_ref import RunRef, keep_ui_port, tracking_uri


async def perform(settings: Settings) -> Outcome:
    keep_ui_port(settings.runs_dir, settings.ui.port)  # for the links in the reports
    uri = redact(tracking_uri(settings.runs_dir))
    if settings.run:
        folders = _with_jobs(RunFolder(Path(settings.run)))
    else:
        folders = [each for each in stored_runs(settings.runs_dir) if _is_behind(each, uri)]
    synced: list[str] = []
    for folder in folders:
        if folder.is_live():
            terminal.say(f"{shortest(folder.path)} is still running, and uploads itself.")
        elif problem := await asyncio.to_thread(_sync, folder, settings):
            terminal.complain(f"Cannot upload {shortest(folder.path)} to {uri}: {problem}")
            return Outcome(Exit.INCOMPLETE, {"synced": synced})
        else:
            terminal.say(f"Uploaded {shortest(folder.path)}")
            synced.append(str(folder.path))
    if not folders:
        terminal.say(f"Nothing in {shortest(settings.runs_dir)} is missing from {uri}.")
    return Outcome(report={"synced": synced})


def _with_jobs(folder: RunFolder) -> list[RunFolder]:
    others = stored_runs(folder.path.parent) if folder.manifest.task == "sweep" else []
    return [folder, *(each for each in others if each.manifest.sweep == folder.manifest.id)]


def _is_behind(folder: RunFolder, uri: str) -> bool:
    ref, results = RunRef.read(folder), folder.path / RESULTS
    size = results.stat().st_size if results.exists() else 0
    return ref is None or (ref.tracking_uri, ref.synced_bytes) != (uri, size)


def _sync(folder: RunFolder, settings: Settings) -> str | None:
    history = folder.history()
    # The run's own choices stand, except where the command line makes new ones.
    given = {key.removeprefix("mlflow.") for key in settings.given}
    chosen = folder.manifest.config["mlflow"] | settings.mlflow.model_dump(include=given)
    options = MlflowOptions(**chosen | {"enabled": True})
    writer = WriterClient.start(folder, options, settings.runs_dir)
    if writer:
        writer.wait_for_traces()
    stored.write_pages(folder, history)
    problem = writer.finish() if writer else None
    stored.write_json_report(folder, stored.json_report(folder, history))
    return problem
