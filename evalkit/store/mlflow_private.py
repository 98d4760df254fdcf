"""The only use of what MLflow does not export.

Its public tracing API records traces as they happen, through a queue that drops them when full.
Finished traces with ids of our own, which make a second upload harmless, need the client beneath.
"""

from collections.abc import Sequence

from mlflow.entities import Trace
from mlflow.tracing.client import TracingClient


def preload() -> None:
    """Imports what the first run would otherwise wait for."""
    import mlflow.store.model_registry.sqlalchemy_store
    import mlflow.store.tracking.sqlalchemy_store  # noqa: F401


def store_traces(uri: str, experiment_id: str, traces: Sequence[Trace]) -> None:
    client = TracingClient(uri)
    # Spans go first: a trace belongs to its run only from the second step on, and is whole by then.
    client.log_spans(experiment_id, [span for trace in traces for span in trace.data.spans])
    for trace in traces:
        client.start_trace(trace.info)
