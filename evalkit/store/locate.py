"""Finds an earlier run, by its folder, by its MLflow id, or as the last one."""

import re
import tempfile
from pathlib import Path

from evalkit._util.errors import BadInput, describe, suggest
from evalkit._util.options import absolute
from evalkit._util.redaction import redact
from evalkit.store.folder import MANIFEST, RunFolder
from evalkit.store.run_ref import (
    FOLDER_ARTIFACT,
    RunRef,
    database_file,
    shorten_retries,
    tracking_uri,
)

LAST = "last"


def locate(name: str, runs_dir: Path, key: str) -> RunFolder:
    """`key` is the config key that holds the name."""
    for path in (absolute(name), runs_dir / name):
        if (path / MANIFEST).is_file():
            return RunFolder(path)
    if name == LAST:
        if not (runs := stored_runs(runs_dir)):
            raise BadInput(f"{key}={LAST} finds no run in {runs_dir}. Check runs_dir.")
        # Not by their names, which are in local time, and only to the second.
        return max(runs, key=lambda each: each.manifest.created)
    if re.fullmatch(r"[0-9a-f]{32}", name):
        for folder in stored_runs(runs_dir):
            if (ref := RunRef.read(folder)) and ref.run_id == name:
                return folder
        return _download(name, runs_dir, key)
    hint = suggest(Path(name).name, [each.path.name for each in stored_runs(runs_dir)[-3:]])
    raise BadInput(f"{key}={name} is neither a run folder nor an MLflow run id. {hint}".rstrip())


def _download(run_id: str, runs_dir: Path, key: str) -> RunFolder:
    """A run made on another machine: MLflow keeps a copy of its folder."""
    target, uri = runs_dir.absolute() / "downloads" / run_id, tracking_uri(runs_dir)
    if (target / MANIFEST).exists():
        return RunFolder(target)
    from mlflow.exceptions import MlflowException

    from mlflow import MlflowClient

    shorten_retries()
    try:
        if database := database_file(uri):
            database.stat()  # or MLflow would make one
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            copy = MlflowClient(uri, uri).download_artifacts(run_id, FOLDER_ARTIFACT, scratch)
            Path(copy).rename(target)
    except (MlflowException, OSError) as error:
        raise BadInput(
            f"{key}={run_id} is no finished evalkit run in {redact(uri)} "
            f"({describe(error)[:200]}). Give its folder, or set MLFLOW_TRACKING_URI. "
            "If the folder of runs was moved, run task=sync first."
        ) from None
    return RunFolder(target)


def stored_runs(runs_dir: Path) -> list[RunFolder]:
    """Oldest first."""
    return [RunFolder(path.parent) for path in sorted(runs_dir.glob(f"*/{MANIFEST}"))]
