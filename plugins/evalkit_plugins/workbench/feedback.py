"""Sends labels to MLflow as human feedback. The file is the truth, so this may fail and retry."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from evalkit._util.errors import describe
from evalkit._util.phrases import counted
from evalkit._util.redaction import redact
from evalkit.store.run_ref import RunRef, trace_key, tracking_uri
from evalkit_plugins.workbench.labels import Label, Labels
from evalkit_plugins.workbench.unsealed import UnsealedRun

NAME = "right"
SOURCE = "evalkit workbench"


class Feedback:
    def __init__(self, runs_dir: Path, *, enabled: bool) -> None:
        self._runs_dir, self._enabled = runs_dir, enabled
        self._pool = ThreadPoolExecutor(1)  # a reviewer need not wait for MLflow
        self._latest: dict[str, Future[str]] = {}
        self._trouble = ""
        self._sent: dict[str, str] = {}
        """The version of the label that each trace is known to have."""

    def send(self, run: UnsealedRun) -> None:
        """Brings MLflow up to date with all of the run's labels."""
        if waiting := self._latest.get(run.name):
            waiting.cancel()
        if self._enabled and (ref := RunRef.read(run.folder)):
            self._latest[run.name] = self._pool.submit(self._upload, run, ref)

    def wait(self) -> None:
        wait(list(self._latest.values()))

    def describe(self, run: UnsealedRun) -> str:
        """Where the run's labels stand. Sends them if that has failed, or has yet to be done."""
        if run.name not in self._latest:
            self.send(run)
        if not (latest := self._latest.get(run.name)):
            return "MLflow is off, or does not have this run."
        if not latest.done() or latest.cancelled():
            return self._trouble or "They are on their way to MLflow."
        if latest.exception():
            self.send(run)
            return self._trouble
        return latest.result()

    def _upload(self, run: UnsealedRun, ref: RunRef) -> str:
        try:
            untraced = self._upload_changes(run, ref)
        except Exception as error:
            self._trouble = f"MLflow did not take them, and is asked again: {describe(error)[:300]}"
            raise
        self._trouble = ""
        remark = f" {counted(untraced, 'label')} had no trace to go on." if untraced else ""
        return f"MLflow has the file, and each trace its label as human feedback.{remark}"

    def _upload_changes(self, run: UnsealedRun, ref: RunRef) -> int:
        """Returns the number of labels whose attempt has no trace."""
        from evalkit.mlflow.store import Store

        uri, labels, untraced = tracking_uri(self._runs_dir), Labels(run.folder), 0
        store = Store(uri, self._runs_dir)  # first, as it shortens the waits for a server
        store.check_not_moved()
        traces = ref.traces.get(run.history.main.id, {}) if run.history.main else {}
        for attempt in run.attempts:
            label = labels.get(attempt)
            if not (trace := traces.get(trace_key(attempt))):
                untraced += bool(label.label)
            elif attempt in labels and self._sent.get(trace) != label.version:
                _replace_feedback(uri, trace, label)
                self._sent[trace] = label.version
        store.client.log_text(ref.run_id, redact(labels.path.read_text("utf-8")), labels.path.name)
        return untraced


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
