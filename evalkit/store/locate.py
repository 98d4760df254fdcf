"""Finds an earlier run, by its folder, by its MLflow id, or as the last one."""

import re
from pathlib import Path

from evalkit._util.errors import BadInput, suggest
from evalkit._util.options import absolute
from evalkit.store.folder import MANIFEST, RunFolder
from evalkit.store.run_ref import RunRef, tracking_uri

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
        # A run made on another machine: MLflow keeps a copy of its folder.
        from evalkit.store.mlflow_store import Store

        return Store(tracking_uri(runs_dir), runs_dir).download(name, key)
    hint = suggest(Path(name).name, [each.path.name for each in stored_runs(runs_dir)[-3:]])
    raise BadInput(f"{key}={name} is neither a run folder nor an MLflow run id. {hint}".rstrip())


def stored_runs(runs_dir: Path) -> list[RunFolder]:
    """Oldest first."""
    return [RunFolder(path.parent) for path in sorted(runs_dir.glob(f"*/{MANIFEST}"))]
