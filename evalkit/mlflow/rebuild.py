"""Rebuilds a SQLite store whose folder of runs was moved or copied.

MLflow keeps the absolute path of each experiment's, run's and trace's artifacts. The new store
starts as a copy of the old, so whatever holds no path comes along unread: prompts, labels, scorers,
review queues. MLflow can point an experiment and a trace at another place, but not a run. So each
run is made again, under the id that it had.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from mlflow.entities import Experiment, Param, Run

from evalkit._util.errors import Halt
from evalkit.mlflow import mlflow_private
from evalkit.mlflow.store import Store, list_pages, local_path, split_artifacts
from evalkit.store.run_ref import database_file, database_uri
from mlflow import MlflowClient


@dataclass
class Rebuilt:
    old_store: Path
    """The folder in which it is kept."""
    left_behind: list[str] = field(default_factory=list)
    """What the new store still looks for in the old place."""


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
            self._move_run(run)
        for each in experiments:
            self._move_traces(each)
            for model in list_pages(client.search_logged_models, [each.experiment_id]):
                self.left_behind.append(f"the model {model.name} at {model.artifact_location}")
        for experiment_id in deleted:
            client.delete_experiment(experiment_id)

    def _move_run(self, run: Run) -> None:
        """Its datasets, traces and prompts name it by its id, and so stay linked."""
        client, info, run_id = self._client, run.info, run.info.run_id
        history = [m for key in run.data.metrics for m in client.get_metric_history(run_id, key)]
        params = [Param(key, value) for key, value in run.data.params.items()]
        made = mlflow_private.replace_run(self._store.uri, run)
        client.log_batch(run_id, metrics=history, params=params)
        if info.end_time is None:
            client.update_run(run_id, status=info.status)
        else:
            client.set_terminated(run_id, info.status, info.end_time)
        if info.lifecycle_stage != "active":
            client.delete_run(run_id)
        source = self._copy_artifacts(info.artifact_uri, made.info.artifact_uri)
        if source and source.is_relative_to(self._store.artifacts):
            self.superseded.append(source.parent)

    def _move_traces(self, experiment: Experiment) -> None:
        for info in list(self._store.list_traces(experiment.experiment_id)):
            old = info.tags.get(mlflow_private.TRACE_ARTIFACTS_TAG, "")
            if mlflow_private.has_spans_in_database(info):
                self._copy_artifacts(old, mlflow_private.retarget_trace(self._store.uri, info))
            else:
                self.left_behind.append(f"the spans of the trace {info.trace_id} at {old}")

    def _copy_artifacts(self, old: str, new: str) -> Path | None:
        """From where they came along to, or else from where they were. Gives what it copied."""
        if not (parts := split_artifacts(old)):
            return None
        root, inside = parts
        source = next(filter(Path.is_dir, (self._store.artifacts / inside, root / inside)), None)
        if source is None or source == local_path(new):
            return None
        shutil.copytree(source, local_path(new), dirs_exist_ok=True)
        return source
