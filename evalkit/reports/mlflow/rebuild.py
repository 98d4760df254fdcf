"""Rebuilds a SQLite store whose folder of runs was moved or copied.

MLflow keeps the absolute path of each experiment's, run's and trace's artifacts. The new store
starts as a copy of the old, so whatever holds no path comes along unread: prompts, labels, scorers,
review queues. MLflow can point an experiment and a trace at another place, but not a run. So each
run is made again, under a new id.
"""

import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment, Param, Run, TraceInfo, ViewType

from evalkit._util.digest import digest
from evalkit._util.errors import Halt
from evalkit.reports.stored import HTML_REPORT
from evalkit.store import mlflow_private
from evalkit.store.mlflow_store import (
    DESCRIPTION_TAG,
    FORMER_IDS_TAG,
    OWN_DESCRIPTION_TAG,
    Store,
    list_pages,
    local_path,
    split_artifacts,
)
from evalkit.store.run_ref import FOLDER_ARTIFACT, REF_FILE, database_file, database_uri

_RUN_ID = re.compile(r"\b[0-9a-f]{32}\b")


@dataclass
class Rebuilt:
    old_store: Path
    """The folder in which it is kept."""
    left_behind: list[str] = field(default_factory=list)
    """What the new store still looks for in the old place."""


@dataclass(frozen=True)
class Successor:
    """The run that a rebuild made in place of another."""

    run_id: str
    experiment: str
    deleted: bool


def find_successors(store: Store) -> dict[str, Successor]:
    """By each of their former ids."""
    return {
        former: Successor(run.info.run_id, experiment.name, run.info.lifecycle_stage != "active")
        for experiment in list_pages(store.client.search_experiments, ViewType.ALL)
        for run in store.list_runs(experiment.experiment_id, f"tags.`{FORMER_IDS_TAG}` != ''")
        for former in run.data.tags[FORMER_IDS_TAG].split()
    }


def rebuild(store: Store) -> Rebuilt | None:
    """Whole or not at all. `None` for a store that has not moved."""
    if not (database := database_file(store.uri)):
        return None
    with store.lock():
        if not (experiments := store.list_moved()):
            return None
        stamp = f"{datetime.now():%Y%m%d-%H%M%S}"
        kept = Path(tempfile.mkdtemp(prefix=f"mlflow-before-{stamp}-", dir=store.runs_dir))
        with _drafted(database, kept / database.name) as uri:
            draft = _Draft(Store(uri, store.runs_dir))
            draft.move(experiments)
        for folder in draft.superseded:
            target = kept / folder.relative_to(store.runs_dir)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(folder, target)
    return Rebuilt(kept, draft.left_behind)


@contextmanager
def _drafted(database: Path, kept: Path) -> Iterator[str]:
    """Gives a copy to work on, which then becomes the database. SQLite copies in a transaction."""
    with (
        tempfile.TemporaryDirectory(dir=kept.parent) as scratch,
        closing(sqlite3.connect(database)) as live,
        closing(sqlite3.connect(kept)) as old,
        closing(sqlite3.connect(path := Path(scratch, database.name))) as draft,
    ):
        version = live.execute("PRAGMA data_version").fetchone()
        live.backup(old)
        old.backup(draft)
        yield database_uri(path)
        if live.execute("PRAGMA data_version").fetchone() != version:
            raise Halt("It was written to meanwhile. Stop MLflow's UI, and sync again.")
        draft.backup(live)


class _Draft:
    def __init__(self, store: Store) -> None:
        self.superseded: list[Path] = []
        """The artifacts of the old runs."""
        self.left_behind: list[str] = []
        self._store = store
        self._client: MlflowClient = store.client
        self._new_ids: dict[str, str] = {}

    def move(self, experiments: list[Experiment]) -> None:
        client = self._client
        names = [each.name for each in experiments]
        mlflow_private.retarget_experiments(self._store.uri, names, self._store.artifacts.as_uri())
        runs = [run for each in experiments for run in self._store.list_runs(each.experiment_id)]
        # MLflow changes nothing that is deleted.
        deleted = [each.experiment_id for each in experiments if each.lifecycle_stage != "active"]
        for experiment_id in deleted:
            client.restore_experiment(experiment_id)
        for run in runs:
            client.restore_run(run.info.run_id)
            self._new_ids[run.info.run_id] = self._create_like(run)
        for each in experiments:
            self._move_experiment(each)
        for run in runs:
            self._fill(run, self._new_ids[run.info.run_id])
            mlflow_private.erase_run(self._store.uri, run.info.run_id)
        for experiment_id in deleted:
            client.delete_experiment(experiment_id)

    def _create_like(self, run: Run) -> str:
        info = run.info
        tags = {"mlflow.user": info.user_id} if "mlflow.user" in run.data.tags else {}
        made = self._client.create_run(info.experiment_id, info.start_time, tags, info.run_name)
        return str(made.info.run_id)

    def _move_experiment(self, experiment: Experiment) -> None:
        for key, value in experiment.tags.items():  # its note and saved views may name runs
            self._client.set_experiment_tag(experiment.experiment_id, key, self._rename(value))
        for info in list(self._store.list_traces(experiment.experiment_id)):
            self._move_trace(info)
        for model in list_pages(self._client.search_logged_models, [experiment.experiment_id]):
            self.left_behind.append(f"the model {model.name} at {model.artifact_location}")

    def _move_trace(self, info: TraceInfo) -> None:
        """It keeps its id, and with that its labels and its place in any queue."""
        old = info.tags.get(mlflow_private.TRACE_ARTIFACTS_TAG, "")
        if not mlflow_private.has_spans_in_database(info):
            self.left_behind.append(f"the spans of the trace {info.trace_id} at {old}")
            return
        info.trace_metadata = {k: self._rename(v) for k, v in info.trace_metadata.items()}
        info.assessments = [each for each in info.assessments if each.run_id in self._new_ids]
        for each in info.assessments:
            each.metadata = {k: self._rename(v) for k, v in (each.metadata or {}).items()}
            each.run_id = self._rename(each.run_id or "")
        moved = mlflow_private.restart_trace(self._store.uri, info)
        self._copy_artifacts(old, moved.tags[mlflow_private.TRACE_ARTIFACTS_TAG])

    def _fill(self, run: Run, run_id: str) -> None:
        client, info = self._client, run.info
        history = [
            m for key in run.data.metrics for m in client.get_metric_history(info.run_id, key)
        ]
        params = [Param(key, value) for key, value in run.data.params.items()]
        client.log_batch(run_id, metrics=history, params=params)
        for key, value in self._list_tags(run).items():
            client.set_tag(run_id, key, value)
        client.log_inputs(run_id, run.inputs.dataset_inputs, run.inputs.model_inputs)
        if run.outputs and run.outputs.model_outputs:
            client.log_outputs(run_id, run.outputs.model_outputs)
        # Those that it made name it already. These were linked to it later.
        for trace in list(self._store.list_traces(info.experiment_id, info.run_id)):
            client.link_traces_to_run([trace.trace_id], run_id)
        self._move_files(run, local_path(client.get_run(run_id).info.artifact_uri))
        if info.end_time is None:
            client.update_run(run_id, status=info.status)
        else:
            client.set_terminated(run_id, info.status, info.end_time)
        if info.lifecycle_stage != "active":
            client.delete_run(run_id)

    def _list_tags(self, run: Run) -> dict[str, str]:
        old = run.data.tags
        tags = {key: self._rename(value) for key, value in old.items()}
        tags[FORMER_IDS_TAG] = f"{old.get(FORMER_IDS_TAG, '')} {run.info.run_id}".strip()
        if DESCRIPTION_TAG in old and digest(old[DESCRIPTION_TAG]) == old.get(OWN_DESCRIPTION_TAG):
            tags[OWN_DESCRIPTION_TAG] = digest(tags[DESCRIPTION_TAG])
        return tags

    def _move_files(self, run: Run, target: Path) -> None:
        source = self._copy_artifacts(run.info.artifact_uri, target.as_uri())
        if source and source.is_relative_to(self._store.artifacts):
            self.superseded.append(source.parent)
        for path in filter(
            Path.is_file, (target / HTML_REPORT, target / FOLDER_ARTIFACT / REF_FILE)
        ):
            path.write_text(self._rename(path.read_text("utf-8")), "utf-8")

    def _copy_artifacts(self, old: str, new: str) -> Path | None:
        """From where they came along to, or else from where they were. Gives that place."""
        if not (parts := split_artifacts(old)):
            return None
        root, inside = parts
        source = next(filter(Path.is_dir, (self._store.artifacts / inside, root / inside)), None)
        if source and source != local_path(new):
            shutil.copytree(source, local_path(new), dirs_exist_ok=True)
        return source

    def _rename(self, text: str) -> str:
        return _RUN_ID.sub(lambda found: self._new_ids.get(found[0], found[0]), text)
