"""Sends labels to MLflow as human feedback. The file is the truth, so this may fail and retry."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from evalkit._util.errors import describe
from evalkit._util.phrases import counted
from evalkit._util.redaction import redact
from evalkit.store.run_ref import RunRef, trace_key, tracking_uri
from evalkit.tasks.workbench.labels import Label, Labels
from evalkit.tasks.workbench.unsealed import UnsealedRun

NAME = "right"
SOURCE = "evalkit workbench"


class Feedback:
    def __init__(self, runs_dir: Path) -> None:
        self._runs_dir = runs_dir
        self._pool = ThreadPoolExecutor(1)  # a reviewer need not wait for MLflow
        self._latest: dict[str, Future[str]] = {}
        self._sent: dict[str, str] = {}
        """The version of the label that each trace is known to have."""

    def send(self, run: UnsealedRun) -> None:
        """Brings MLflow up to date with all of the run's labels."""
        if waiting := self._latest.get(run.name):
            waiting.cancel()
        self._latest[run.name] = self._pool.submit(self._upload, run)

    def wait(self) -> None:
        wait(list(self._latest.values()))

    def describe(self, run: UnsealedRun) -> str:
        """Where the run's labels stand. Sends them if that has failed, or has yet to be done."""
        latest = self._latest.get(run.name)
        if latest and not (latest.done() and not latest.cancelled()):
            return "They are on their way to MLflow."
        if latest and not latest.exception():
            return latest.result()
        self.send(run)
        if error := latest and latest.exception():
            return f"MLflow did not take them, and is being asked again: {describe(error)[:300]}"
        return "They are on their way to MLflow."

    def _upload(self, run: UnsealedRun) -> str:
        ref, exam, labels = RunRef.read(run.folder), run.history.main, Labels(run.folder)
        if not (ref and exam):
            return "This run is not in MLflow."
        from mlflow import MlflowClient

        uri, traces, untraced = tracking_uri(self._runs_dir), ref.traces.get(exam.id, {}), 0
        for attempt in run.attempts:
            label = labels.get(attempt)
            if not (trace := traces.get(trace_key(attempt))):
                untraced += bool(label.label)
            elif attempt in labels and self._sent.get(trace) != label.version:
                _replace_feedback(uri, trace, label)
                self._sent[trace] = label.version
        MlflowClient(uri, uri).log_text(
            ref.run_id, redact(labels.path.read_text()), labels.path.name
        )
        remark = f" {counted(untraced, 'label')} had no trace to go on." if untraced else ""
        return f"MLflow has the file, and each trace its label as human feedback.{remark}"


def _replace_feedback(uri: str, trace_id: str, label: Label) -> None:
    from mlflow.entities import AssessmentSource
    from mlflow.entities import Feedback as Assessment
    from mlflow.tracing.client import TracingClient

    # Not `mlflow.log_feedback`, which needs the store to be set for the whole process.
    client = TracingClient(uri)
    for old in client.get_trace_info(trace_id).assessments:
        if old.source.source_id == SOURCE and old.assessment_id:
            client.delete_assessment(trace_id, old.assessment_id)
    if label.label:
        source, note = AssessmentSource("HUMAN", SOURCE), redact(label.note) or None
        new = Assessment(NAME, label.label == "right", source=source, rationale=note)
        client.log_assessment(trace_id, new)
