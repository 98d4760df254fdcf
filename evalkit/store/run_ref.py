"""Where a run is in MLflow. Nothing here imports MLflow."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import unquote

from pydantic import BaseModel, ValidationError

from evalkit.store.folder import RunFolder
from evalkit.store.records import FORMAT

REF_FILE = "mlflow.json"
_SQLITE = "sqlite:///"
LOCAL_UI = "http://127.0.0.1:5000"


class RunRef(BaseModel):
    format: int = FORMAT
    tracking_uri: str
    experiment_id: str
    run_id: str
    synced_bytes: int | None = None
    """How much of `results.jsonl` MLflow had when the run was last closed there."""
    remark: str = ""

    @classmethod
    def read(cls, folder: RunFolder) -> RunRef | None:
        try:
            return cls.model_validate_json((folder.path / REF_FILE).read_bytes())
        except (OSError, ValidationError):
            return None

    def write(self, folder: RunFolder) -> None:
        folder.write(REF_FILE, self.model_dump_json(indent=2) + "\n")

    @property
    def url(self) -> str:
        return f"{self._experiment_url}/runs/{self.run_id}"

    def comparison_url(self, other: RunRef) -> str:
        query = f"compare=true&compareRuns={other.run_id}"
        return f"{self._experiment_url}/evaluation-runs/{self.run_id}/details?{query}"

    @property
    def _experiment_url(self) -> str:
        server = self.tracking_uri.rstrip("/") if is_served(self.tracking_uri) else LOCAL_UI
        return f"{server}/#/experiments/{self.experiment_id}"


def tracking_uri(runs_dir: Path) -> str:
    if not (uri := os.environ.get("MLFLOW_TRACKING_URI")):
        return database_uri(runs_dir.absolute() / "mlflow.db")
    if uri.startswith(_SQLITE) and not Path(rest := uri.removeprefix(_SQLITE)).is_absolute():
        return f"{_SQLITE}{_escaped(Path.cwd())}/{rest}"
    return uri


def database_uri(file: Path) -> str:
    return _SQLITE + _escaped(file)


def database_file(uri: str) -> Path | None:
    if uri.startswith(_SQLITE):
        return Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0]))
    return None


def _escaped(path: Path) -> str:
    return str(path).replace("%", "%25").replace("?", "%3F")


def is_served(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))
