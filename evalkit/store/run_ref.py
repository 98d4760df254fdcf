"""Where a run is in MLflow. Nothing here imports MLflow."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from pydantic import BaseModel, Field, ValidationError

from evalkit._util import process
from evalkit._util.files import write_bytes, write_text
from evalkit.core.verdict import Attempt
from evalkit.store.folder import RunFolder
from evalkit.store.records import FORMAT

REF_FILE = "mlflow.json"
FOLDER_ARTIFACT = "run"
"""Where among a run's artifacts the copy of its folder is."""
_SQLITE = "sqlite:///"
LOCAL_UI = "http://127.0.0.1"
DEFAULT_UI_PORT = 5000
_PORT_FILE = ".ui-port"
_LOCAL_LINK = re.compile(rb'((?:href|address)="http://127\.0\.0\.1:)\d+(?=/#/experiments/)')


class RunRef(BaseModel):
    format: int = FORMAT
    tracking_uri: str
    experiment_id: str
    run_id: str
    synced_bytes: int | None = None
    """How much of `results.jsonl` MLflow had when the run was last closed there."""
    remark: str = ""
    traces: dict[str, dict[str, str]] = {}
    """The ids of the traces that a link can open, by the exam's id and then by `trace_key`."""
    ui_port: int = Field(DEFAULT_UI_PORT, exclude=True)

    @classmethod
    def read(cls, folder: RunFolder) -> RunRef | None:
        try:
            ref = cls.model_validate_json((folder.path / REF_FILE).read_bytes())
        except (OSError, ValidationError):
            return None
        ref.ui_port = _read_ui_port(folder.path.parent)
        return ref

    def write(self, folder: RunFolder) -> None:
        folder.write(REF_FILE, self.model_dump_json(indent=2) + "\n")

    @property
    def url(self) -> str:
        return f"{self._experiment_url}/runs/{self.run_id}"

    def trace_url(self, exam_id: str, attempt: Attempt) -> str | None:
        """`None` where MLflow has no trace of the attempt."""
        found = self.traces.get(exam_id, {}).get(trace_key(attempt))
        return found and f"{self._experiment_url}/traces?selectedEvaluationId={found}"

    def report_url(self, run_id: str) -> str:
        """Of another run in the same experiment."""
        return f"{self._experiment_url}/runs/{run_id}/artifacts/report.html"

    def comparison_url(self, other: RunRef) -> str:
        query = f"compare=true&compareRuns={other.run_id}"
        return f"{self._experiment_url}/evaluation-runs/{self.run_id}/details?{query}"

    @property
    def _experiment_url(self) -> str:
        server = f"{LOCAL_UI}:{self.ui_port}"
        if is_served(self.tracking_uri):
            # Links are passed around, and a masked password would not open one.
            server = re.sub(r"//[^/]*@", "//", self.tracking_uri.rstrip("/"))
        return f"{server}/#/experiments/{self.experiment_id}"


def trace_key(attempt: Attempt) -> str:
    return f"{attempt.case.id}#{attempt.repeat}"


def keep_ui_port(runs_dir: Path, port: int | None) -> None:
    """Links to the runs in this folder have this port from now on, in earlier reports too."""
    if not (port and runs_dir.is_dir()) or port == _read_ui_port(runs_dir):
        return
    with suppress(OSError):  # a folder that is only read keeps the port that it had
        write_text(runs_dir / _PORT_FILE, f"{port}\n")
    for file in runs_dir.glob(f"*/{REF_FILE}"):
        with suppress(OSError, ValidationError):
            if not is_served(RunRef.model_validate_json(file.read_bytes()).tracking_uri):
                _relink(file.parent, port)


def _read_ui_port(runs_dir: Path) -> int:
    try:
        return int((runs_dir / _PORT_FILE).read_bytes())
    except (OSError, ValueError):
        return DEFAULT_UI_PORT


def _relink(run_dir: Path, port: int) -> None:
    """In place, since to make every report again would take seconds for each large run."""
    for report in run_dir.glob("*.html"):
        if (new := _LOCAL_LINK.sub(rb"\g<1>%d" % port, old := report.read_bytes())) != old:
            write_bytes(report, new)


def tracking_uri(runs_dir: Path) -> str:
    if not (uri := os.environ.get("MLFLOW_TRACKING_URI")):
        return database_uri(runs_dir.absolute() / "mlflow.db")
    if uri.startswith(_SQLITE) and not Path(rest := uri.removeprefix(_SQLITE)).is_absolute():
        return f"{_SQLITE}{_escaped(Path.cwd())}/{rest}"
    return uri


@process.noting_changes()
def shorten_retries() -> None:
    """MLflow's own retries of a server that is down take several minutes."""
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")


def database_uri(file: Path) -> str:
    return _SQLITE + _escaped(file)


def database_file(uri: str) -> Path | None:
    if uri.startswith(_SQLITE):
        return Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0]))
    return None


def _escaped(path: Path) -> str:
    return str(path).replace("%", "%25").replace("?", "%3F")


def is_databricks(uri: str) -> bool:
    return uri.partition(":")[0] == "databricks"


def is_served(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))
