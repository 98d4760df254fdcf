"""An MLflow store, with find-or-create operations so that any upload can be done again."""

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit
from urllib.request import url2pathname

from filelock import FileLock
from mlflow.entities import Experiment, Metric, Param, Run, RunTag, TraceInfo, ViewType
from mlflow.entities.model_registry import PromptVersion
from mlflow.exceptions import MlflowException

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.files import write_pieces
from evalkit.mlflow import mlflow_private
from evalkit.store.run_ref import (
    database_file,
    database_uri,
    is_databricks,
    is_served,
    shorten_retries,
)
from mlflow import MlflowClient

ID_TAG = "evalkit.id"
ARTIFACTS = "mlartifacts"
LONGEST_PROMPT = 100_000
LONGEST_NOTE = 4_000
LONGEST_TAG = 5_000
"""What every server takes, though newer ones take more."""

_DESCRIPTION_TAG = "mlflow.note.content"
_OWN_DESCRIPTION_TAG = "evalkit.description"


class Store:
    def __init__(self, uri: str, runs_dir: Path, prompt_schema: str | None = None) -> None:
        shorten_retries()
        self.uri = uri
        self.runs_dir = runs_dir.absolute()
        self.artifacts = self.runs_dir / ARTIFACTS
        self._prompt_schema = prompt_schema
        # Databricks keeps prompts in Unity Catalog.
        registry = uri.replace("databricks", "databricks-uc", 1) if is_databricks(uri) else uri
        with self.lock():
            if (database := database_file(uri)) and not database.exists():
                _create_database(database)
            self.client = MlflowClient(tracking_uri=uri, registry_uri=registry)

    def list_moved(self) -> list[Experiment]:
        """The experiments whose artifacts MLflow looks for where this folder of runs once was."""
        if not (database := database_file(self.uri)):
            return []
        # A database that is kept elsewhere may serve several folders, copies among them.
        came_along = database.parent.resolve() == self.runs_dir.resolve()
        moved = []
        for each in list_pages(self.client.search_experiments, ViewType.ALL):
            parts = split_artifacts(each.artifact_location)
            elsewhere = parts and parts[0].resolve() != self.artifacts.resolve()
            if elsewhere and (came_along or self._holds_missing_artifacts(each)):
                moved.append(each)
        return moved

    def check_not_moved(self) -> None:
        """For whatever reads or writes artifacts."""
        if self.list_moved():
            raise BadInput(
                "The folder of runs was moved or copied, and MLflow's store still points to the "
                "old place. Rebuild it with task=sync, which loses nothing."
            )

    def experiment(self, name: str) -> str:
        if is_databricks(self.uri) and not name.startswith("/"):
            raise BadInput(
                f"Databricks names an experiment by its path, which {name!r} is not. Add "
                "mlflow.experiment=/Users/YOU/evalkit to the command."
            )
        self.check_not_moved()
        with self.lock():
            if found := self.client.get_experiment_by_name(name):
                if found.lifecycle_stage != "active":
                    raise BadInput(f"Its experiment {name!r} is deleted. Set mlflow.experiment.")
                return str(found.experiment_id)
            # Left to itself, a database keeps artifacts under whichever folder is the working one.
            local = not (is_served(self.uri) or is_databricks(self.uri))
            artifacts = self.artifacts.as_uri() if local else None
            return self.client.create_experiment(name, artifact_location=artifacts)

    def runs_tagged(self, experiment_id: str, tag: str, value: str) -> list[Run]:
        """`value` is one of our own ids."""
        return self.client.search_runs([experiment_id], f"tags.`{tag}` = '{value}'")

    def run(
        self, experiment_id: str, our_id: str, name: str, started_ms: int, *, mark: str = ""
    ) -> str:
        """The MLflow id of the run that has this id of ours.

        A new run has `mark` before its name if another has that name, to tell the two apart.
        """
        if found := self.runs_tagged(experiment_id, ID_TAG, our_id):
            return str(found[0].info.run_id)
        pattern = re.sub(r"[^\w ().,=-]", "_", name)  # a filter cannot quote every character
        alike = f"attributes.run_name LIKE '{pattern}'"
        if mark and self.client.search_runs([experiment_id], alike, max_results=1):
            name = f"{mark} {name}"[:250]
        made = self.client.create_run(experiment_id, started_ms, {ID_TAG: our_id}, name)
        return str(made.info.run_id)

    def describe(
        self, run_id: str, params: Mapping[str, object] = {}, tags: Mapping[str, object] = {}
    ) -> None:
        self.client.log_batch(
            run_id,
            params=[Param(_key(key), _text(value)[:6000]) for key, value in params.items()],
            tags=[RunTag(_key(key), _text(value)[:LONGEST_TAG]) for key, value in tags.items()],
        )

    def replace_tags(self, run_id: str, tags: Mapping[str, object]) -> None:
        """Sets tags, and deletes those that are `None` or empty."""
        empty = {key for key, value in tags.items() if value is None or value == ""}
        if filled := {key: value for key, value in tags.items() if key not in empty}:
            self.describe(run_id, tags=filled)
        for key in empty and empty & self.client.get_run(run_id).data.tags.keys():
            self.client.delete_tag(run_id, key)

    def set_description(self, run_id: str, text: str) -> None:
        """Leaves alone a description that someone has written or edited in MLflow."""
        tags, text = self.client.get_run(run_id).data.tags, text[:LONGEST_TAG]
        if not (old := tags.get(_DESCRIPTION_TAG)) or digest(old) == tags.get(_OWN_DESCRIPTION_TAG):
            self.describe(run_id, tags={_DESCRIPTION_TAG: text, _OWN_DESCRIPTION_TAG: digest(text)})

    def measure(
        self, run_id: str, metrics: Mapping[str, float | None], at_ms: int, step: int = 0
    ) -> None:
        """MLflow ignores a repeat of a value, step and time, so take `at_ms` from the folder."""
        batch = [Metric(_key(k), v, at_ms, step) for k, v in metrics.items() if v is not None]
        self.client.log_batch(run_id, metrics=batch)

    def tables(self, run_id: str, tables: Mapping[str, Iterable[Mapping[str, Any]]]) -> None:
        """Stores tables by file name. Unlike `log_table`, it replaces and needs no pandas."""
        filled = []
        for name, rows in tables.items():
            if first := next(rest := iter(rows), None):
                head = json.dumps({"columns": list(first), "data": [list(first.values())]})
                others = (f", {json.dumps(list(row.values()))}" for row in rest)
                with tempfile.TemporaryDirectory() as scratch:  # so that no row stays in memory
                    path = Path(scratch) / name
                    write_pieces(path, chain([head.removesuffix("]}")], others, ["]}"]))
                    self.client.log_artifact(run_id, str(path))
                filled.append(name)
        listing = [{"path": name, "type": "table"} for name in filled]
        self.client.set_tag(run_id, "mlflow.loggedArtifacts", json.dumps(listing))

    def prompt(self, app: str, agent: str, text: str, note: str = "") -> PromptVersion:
        """The registry's version of this instruction, made if it has none. Its first note stays."""
        name, note = self._name_prompt(app, agent), note[:LONGEST_NOTE]
        if len(text) > LONGEST_PROMPT:
            raise BadInput(
                f"it has {len(text):,} characters, and the registry takes {LONGEST_PROMPT:,}."
            )
        tag = f"evalkit.text.{digest(text)}"
        with self.lock():
            version: PromptVersion | None = None
            if (prompt := self.client.get_prompt(name)) and tag in prompt.tags:
                with suppress(MlflowException):  # deleted by hand, so it is made again
                    version = self.client.get_prompt_version(name, prompt.tags[tag])
            if version is None:
                version = cast(PromptVersion, self.client.register_prompt(name, text, note or None))
                self.client.set_prompt_tag(name, tag, str(version.version))
            elif note and not version.commit_message and not is_databricks(self.uri):
                mlflow_private.set_prompt_note(self.client, version, note)
            return version

    def link_prompt(self, run_id: str, app: str, agent: str, text: str, note: str) -> None:
        self.client.link_prompt_version_to_run(run_id, self.prompt(app, agent, text, note))

    def list_runs(self, experiment_id: str) -> Iterator[Run]:
        """The deleted ones too."""
        return list_pages(self.client.search_runs, [experiment_id], run_view_type=ViewType.ALL)

    def list_traces(self, experiment_id: str, run_id: str | None = None) -> Iterator[TraceInfo]:
        traces = list_pages(
            self.client.search_traces,
            locations=[experiment_id],
            run_id=run_id,
            include_spans=False,
            max_results=500,
        )
        return (trace.info for trace in traces)

    def find_run(self, run_id: str) -> Run | None:
        try:
            return self.client.get_run(run_id)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None

    def _holds_missing_artifacts(self, experiment: Experiment) -> bool:
        runs = self.list_runs(experiment.experiment_id) if self.artifacts.is_dir() else ()
        places = filter(None, (split_artifacts(run.info.artifact_uri) for run in runs))
        return any(
            (self.artifacts / inside).exists() and not (root / inside).exists()
            for root, inside in places
        )

    def _name_prompt(self, app: str, agent: str) -> str:
        if not is_databricks(self.uri):
            return re.sub(r"[^\w.-]", "_", f"{app}.{agent}", flags=re.ASCII)
        if not self._prompt_schema:
            raise BadInput(
                "Databricks keeps it in a schema. Set mlflow.prompt_schema=CATALOG.SCHEMA."
            )
        own = re.sub(r"\W", "_", f"{app}_{agent}", flags=re.ASCII)
        return f"{self._prompt_schema}.{own}"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """MLflow creates its tables, experiments and prompts with no lock of its own."""
        folder = database.parent if (database := database_file(self.uri)) else self.runs_dir
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".mlflow.lock"):
            yield


def list_pages(search: Callable[..., Any], *args: object, **options: object) -> Iterator[Any]:
    token = None
    while True:
        yield from (page := search(*args, **options, page_token=token))
        if not (token := page.token):
            return


def local_path(location: str) -> Path:
    return Path(url2pathname(urlsplit(location).path) if location.startswith("file:") else location)


def split_artifacts(location: str) -> tuple[Path, Path] | None:
    """The folder of artifacts in some folder of runs, and the rest of the path."""
    path = local_path(location)
    root = next((each for each in (path, *path.parents) if each.name == ARTIFACTS), None)
    return (root, path.relative_to(root)) if root and root.is_absolute() else None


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
