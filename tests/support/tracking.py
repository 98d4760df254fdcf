"""Reads a run back through the MLflow client."""

import json
import tempfile
from pathlib import Path


def traces(client, run_id):
    experiment = client.get_run(run_id).info.experiment_id
    return client.search_traces(locations=[experiment], run_id=run_id, max_results=500)


def children(client, run_id):
    """Oldest first."""
    experiment = client.get_run(run_id).info.experiment_id
    found = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{run_id}'")
    return sorted(found, key=lambda run: run.info.start_time)


def feedback(trace):
    return [each for each in trace.info.assessments if each.feedback]


def table(client, run_id, name="scores.json"):
    with tempfile.TemporaryDirectory() as folder:
        stored = json.loads(
            Path(client.download_artifacts(run_id, name, folder)).read_text("utf-8")
        )
    return [dict(zip(stored["columns"], row, strict=True)) for row in stored["data"]]


def sitting(trace):
    inputs = next(span for span in trace.data.spans if span.parent_id is None).inputs
    return inputs["case"], inputs["repeat"]


def label(uri, trace_id, note):
    """As a person does in the UI."""
    from mlflow.entities import AssessmentSource, Feedback
    from mlflow.tracing.client import TracingClient

    feedback = Feedback("right", False, source=AssessmentSource("HUMAN", "ada"), rationale=note)
    return TracingClient(uri).log_assessment(trace_id, feedback)
