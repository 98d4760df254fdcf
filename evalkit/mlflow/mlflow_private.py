"""The only use of what MLflow's client does not export.

Its public tracing API records traces as they happen, through a queue that drops them when full.
Finished traces with ids of our own, which make a second upload harmless, need the client beneath.
"""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from unittest import mock
from uuid import UUID

from mlflow.db import move_resources
from mlflow.entities import Run, RunTag, Trace, TraceInfo, Workspace
from mlflow.entities.model_registry import PromptVersion
from mlflow.exceptions import MlflowException
from mlflow.tracing.client import TracingClient
from mlflow.tracing.constant import SpansLocation, TraceTagKey
from mlflow.tracking._workspace.registry import get_workspace_store

from evalkit.store.run_ref import is_databricks
from mlflow import MlflowClient

TRACE_ARTIFACTS_TAG = "mlflow.artifactLocation"
_WHOLE_TAG = "evalkit.trace"
"""Our id, on a trace whose spans are in a file. A server before 3.0 gives it another."""


def preload() -> None:
    """Imports what the first run would otherwise wait for."""
    import mlflow.store.model_registry.sqlalchemy_store
    import mlflow.store.tracking.sqlalchemy_store  # noqa: F401


def retarget_experiments(uri: str, names: Sequence[str], artifacts: str) -> None:
    """Has their new runs keep artifacts under that address.

    MLflow does this only as it moves them between workspaces, so they go to one and come back.
    """
    workspaces, passage = get_workspace_store(uri), "evalkit-rebuild"
    workspaces.create_workspace(Workspace(passage))
    options = [uri, "--resource-type=experiments", *(f"--name={name}" for name in names), "--yes"]
    options += ["--artifact-policy=retarget", f"--default-artifact-root={artifacts}"]
    for source, target in (("default", passage), (passage, "default")):
        with redirect_stdout(io.StringIO()):
            move_resources([*options, "--from", source, "--to", target], standalone_mode=False)
    workspaces.delete_workspace(passage)


def replace_run(uri: str, run: Run) -> Run:
    """Erases a run, and makes one with its id and tags where its experiment now keeps artifacts.

    MLflow lets nobody choose an id, but people's links and scripts hold the old one.
    """
    from mlflow.store.tracking import sqlalchemy_store

    store, info = TracingClient(uri).store, run.info
    tags = [RunTag(key, value) for key, value in run.data.tags.items()]
    name = run.data.tags.get("mlflow.runName", info.run_name)
    store._hard_delete_run(info.run_id)  # `mlflow gc` would also delete the original's artifacts
    with mock.patch.object(sqlalchemy_store, "uuid") as ids:
        ids.uuid4.return_value = UUID(info.run_id)
        made: Run = store.create_run(info.experiment_id, info.user_id, info.start_time, tags, name)
    if made.info.run_id != info.run_id:
        raise NotImplementedError("This version of MLflow cannot keep a run's id.")
    return made


def has_spans_in_database(info: TraceInfo) -> bool:
    return info.tags.get(TraceTagKey.SPANS_LOCATION) in (None, SpansLocation.TRACKING_STORE.value)


def retarget_trace(uri: str, info: TraceInfo) -> str:
    """Has it keep artifacts where its experiment now does, and gives that place.

    Starting a trace again merges it with the stored one, whose spans and labels stay.
    """
    info.tags.pop(TRACE_ARTIFACTS_TAG, None)
    info.assessments = []
    return TracingClient(uri).start_trace(info).tags[TRACE_ARTIFACTS_TAG]


def start_trace(uri: str, trace: Trace) -> TraceInfo:
    """Stores all but the spans. In the other order, the two steps take twice as long."""
    return TracingClient(uri).start_trace(trace.info)


def read_trace(uri: str, trace_id: str) -> TraceInfo:
    return TracingClient(uri).get_trace_info(trace_id)


def store_spans(uri: str, experiment_id: str, traces: Sequence[tuple[Trace, TraceInfo]]) -> None:
    """Completes started traces: in the server's database, or as files where it reads none there."""
    client = TracingClient(uri)
    if not is_databricks(uri):
        with suppress(NotImplementedError, MlflowException):
            client.log_spans(experiment_id, [span for own, _ in traces for span in own.data.spans])
            if find_own_id(client.get_trace_info(traces[0][1].trace_id)):
                return
    for own, started in traces:
        client._upload_trace_data(started, own.data)
        client.set_trace_tag(started.trace_id, _WHOLE_TAG, own.info.trace_id)


def find_own_id(info: TraceInfo) -> str | None:
    """Our id for a stored trace. `None` for one that was started and has no spans."""
    in_database = info.trace_id if TraceTagKey.SPANS_LOCATION in info.tags else None
    return info.tags.get(_WHOLE_TAG, in_database)


def set_prompt_note(client: MlflowClient, prompt: PromptVersion, note: str) -> None:
    """The public client sets one only as it makes the version."""
    registry = client._get_registry_client()  # type: ignore[no-untyped-call]
    registry.update_model_version(prompt.name, prompt.version, note)
