"""An MLflow store, with find-or-create operations so that any upload can be done again."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.entities.model_registry import PromptVersion
from mlflow.exceptions import MlflowException

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput, describe
from evalkit._util.redaction import redact
from evalkit.store.folder import MANIFEST, RunFolder
from evalkit.store.run_ref import database_file, database_uri, is_served

ID_TAG = "evalkit.id"
FOLDER_ARTIFACT = "run"


class Store:
    def __init__(self, uri: str, runs_dir: Path) -> None:
        # MLflow's own retries of a server that is down take several minutes.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
        self.uri = uri
        self.runs_dir = runs_dir.absolute()
        with self._lock():
            if (database := database_file(uri)) and not database.exists():
                _create_database(database)
            self.client = MlflowClient(tracking_uri=uri, registry_uri=uri)

    def experiment(self, name: str) -> str:
        with self._lock():
            if found := self.client.get_experiment_by_name(name):
                if found.lifecycle_stage != "active":
                    raise BadInput(f"Its experiment {name!r} is deleted. Set mlflow.experiment.")
                return str(found.experiment_id)
            # Left to itself, a database keeps artifacts under whichever folder is the working one.
            local = not (is_served(self.uri) or self.uri.startswith("databricks"))
            artifacts = (self.runs_dir / "mlartifacts").as_uri() if local else None
            return self.client.create_experiment(name, artifact_location=artifacts)

    def runs_tagged(self, experiment_id: str, tag: str, value: str) -> list[Run]:
        """`value` is one of our own ids."""
        return self.client.search_runs([experiment_id], f"tags.`{tag}` = '{value}'")

    def run(self, experiment_id: str, our_id: str, name: str, started_ms: int) -> str:
        """The MLflow id of the run that has this id of ours."""
        if found := self.runs_tagged(experiment_id, ID_TAG, our_id):
            return str(found[0].info.run_id)
        made = self.client.create_run(experiment_id, started_ms, {ID_TAG: our_id}, name)
        return str(made.info.run_id)

    def describe(
        self, run_id: str, params: Mapping[str, object] = {}, tags: Mapping[str, object] = {}
    ) -> None:
        self.client.log_batch(
            run_id,
            params=[Param(_key(key), _text(value)[:6000]) for key, value in params.items()],
            tags=[RunTag(_key(key), _text(value)[:8000]) for key, value in tags.items()],
        )

    def measure(
        self, run_id: str, metrics: Mapping[str, float | None], at_ms: int, step: int = 0
    ) -> None:
        """MLflow ignores a repeat of a value, step and time, so take `at_ms` from the folder."""
        batch = [Metric(_key(k), v, at_ms, step) for k, v in metrics.items() if v is not None]
        self.client.log_batch(run_id, metrics=batch)

    def tables(self, run_id: str, tables: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
        """Stores tables by file name. Unlike `log_table`, it replaces and needs no pandas."""
        filled = {name: rows for name, rows in tables.items() if rows}
        for name, rows in filled.items():
            table = {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]}
            self.client.log_text(run_id, json.dumps(table), name)
        listing = [{"path": name, "type": "table"} for name in filled]
        self.client.set_tag(run_id, "mlflow.loggedArtifacts", json.dumps(listing))

    def prompt(self, app: str, agent: str, text: str) -> PromptVersion:
        """The registry's version of this instruction, made if it has none."""
        name = re.sub(r"[^\w.-]", "_", f"{app}.{agent}", flags=re.ASCII)
        tag = f"evalkit.text.{digest(text)}"
        with self._lock():
            version: PromptVersion | None = None
            if (prompt := self.client.get_prompt(name)) and tag in prompt.tags:
                with suppress(MlflowException):  # deleted by hand, so it is made again
                    version = self.client.get_prompt_version(name, prompt.tags[tag])
            if version is None:
                version = cast(PromptVersion, self.client.register_prompt(name, text))
                self.client.set_prompt_tag(name, tag, str(version.version))
            return version

    def link_prompts(self, run_id: str, app: str | None, instructions: Mapping[str, str]) -> None:
        for agent, text in instructions.items():
            if text:
                version = self.prompt(app or "agent", agent, text)
                self.client.link_prompt_version_to_run(run_id, version)

    def trace_ids(self, experiment_id: str, run_id: str) -> set[str]:
        ids: set[str] = set()
        token = None
        while True:
            page = self.client.search_traces(
                locations=[experiment_id],
                run_id=run_id,
                include_spans=False,
                max_results=500,
                page_token=token,
            )
            ids.update(trace.info.trace_id for trace in page)
            if not (token := page.token):
                return ids

    def download(self, run_id: str, key: str) -> RunFolder:
        """A copy of a run's folder, from its artifacts."""
        target = self.runs_dir / "downloads" / run_id
        if not (target / MANIFEST).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                    Path(self.client.download_artifacts(run_id, FOLDER_ARTIFACT, scratch)).rename(
                        target
                    )
            except (MlflowException, OSError) as error:
                raise BadInput(
                    f"{key}={run_id} is no finished evalkit run in {redact(self.uri)} "
                    f"({describe(error)[:200]}). Give its folder, or set MLFLOW_TRACKING_URI."
                ) from None
        return RunFolder(target)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """MLflow creates its tables, experiments and prompts with no lock of its own."""
        folder = database.parent if (database := database_file(self.uri)) else self.runs_dir
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".mlflow.lock"):
            yield


def _create_database(path: Path) -> None:
    """Whole or not at all: MLflow cannot open one whose migrations were cut short."""
    with tempfile.TemporaryDirectory(prefix=".mlflow-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        MlflowClient(tracking_uri=database_uri(draft), registry_uri=database_uri(draft))
        draft.replace(path)


def _key(name: str) -> str:
    return re.sub(r"[^\w./ -]|\.\.+|//+|^[./]|/$", "_", name)[:250]


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
