"""Makes MLflow show what a run folder holds. Doing so twice changes nothing."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from filelock import FileLock

from evalkit._util.errors import Exit
from evalkit._util.options import flattened
from evalkit._util.redaction import redact
from evalkit.config.settings import MlflowOptions
from evalkit.core.transcript import Transcript
from evalkit.reports.mlflow import figures, lineage
from evalkit.reports.mlflow.tracer import Tracer
from evalkit.reports.stored import HTML_REPORT, JSON_REPORT
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit.store.lineage import Candidate
from evalkit.store.mlflow_store import FOLDER_ARTIFACT, ID_TAG, Store
from evalkit.store.records import AttemptRecord, Exam, Note
from evalkit.store.run_ref import RunRef
from evalkit.store.selection import Selection
from evalkit.store.shared_values import SharedValues
from evalkit.store.sweep import SweepJob

PARENT_TAG = "mlflow.parentRunId"
SWEEP_TAG = "evalkit.sweep"

_STATUS = {Exit.DONE: "FINISHED", Exit.NO: "FINISHED", Exit.INTERRUPTED: "KILLED"}
_NO_TRANSCRIPT = Transcript()


class MlflowSync:
    def __init__(self, store: Store, folder: RunFolder, options: MlflowOptions) -> None:
        self.store = store
        self.folder = folder
        self.history = History(folder.manifest)
        """Without transcripts, which go into traces as they pass."""
        self._options = options
        self._offset = 0
        self._shared = SharedValues()
        self._tracers: dict[str, Tracer] = {}
        manifest = folder.manifest
        self.started_ms = int(manifest.created.timestamp() * 1000)
        name = options.experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or "evalkit"
        self.experiment_id = store.experiment(name)
        self.run_id = self._open_run(manifest.id, manifest.name)
        self._ref = RunRef(
            tracking_uri=redact(store.uri), experiment_id=self.experiment_id, run_id=self.run_id
        )
        self._ref.write(folder)
        self._relate()

    @classmethod
    @contextmanager
    def open(cls, store: Store, folder: RunFolder, options: MlflowOptions) -> Iterator[Self]:
        # A killed run's writer may still be at work when the run is resumed.
        with FileLock(folder.path / ".mirror.lock"):
            yield cls(store, folder, options)

    def catch_up(self) -> None:
        for line, offset in self.folder.lines(self._shared, self._offset):
            self._offset = offset
            if isinstance(line, Exam) and line.role != "working":
                self._open_exam(line)
            elif isinstance(line, AttemptRecord):
                attempt = line.attempt
                if tracer := self._tracers.get(line.exam):
                    tracer.add(attempt)
                attempt.transcript = _NO_TRANSCRIPT
            elif isinstance(line, Note) and line.topic == Candidate.topic:
                self._show_candidate(Candidate.model_validate(line.data))
            self.history.add(line)
        for tracer in self._tracers.values():
            tracer.flush()

    def list_traces(self) -> None:
        """Tells the reports which traces they can link to."""
        self._ref.traces = {exam: tracer.ids for exam, tracer in self._tracers.items()}
        self._ref.write(self.folder)

    def close(self) -> None:
        """Logs the totals. A run with no end and no process was killed."""
        history, client = self.history, self.store.client
        end = history.end
        ended_ms = int((end.at.timestamp() if end else time.time()) * 1000)
        status = _STATUS.get(end.code, "FAILED") if end else "KILLED"
        for tracer in self._tracers.values():
            if tracer.run_id == self.run_id and tracer.exam != history.main:
                continue  # a resumed loop found another winner
            tracer.drop_replaced()
            metrics = figures.exam_metrics(tracer.exam, history.attempts(tracer.exam))
            self.store.measure(tracer.run_id, metrics, ended_ms)
            if tracer.remark:
                self.store.describe(tracer.run_id, tags={"evalkit.traces": tracer.remark})
                self._ref.remark = tracer.remark
            if tracer.run_id != self.run_id:
                rows = figures.score_rows(history, [tracer.exam])
                self.store.tables(tracer.run_id, {"scores.json": rows})
                client.set_terminated(tracer.run_id, status, ended_ms)
        self.store.measure(self.run_id, figures.usage_metrics(history), ended_ms)
        tables = {
            "scores.json": figures.score_rows(history, history.exams.values()),
            "tags.json": figures.tag_rows(history.attempts(history.main)),
            "jobs.json": [each.row.model_dump() for each in history.read_all(SweepJob)],
            "lineage.json": lineage.rows(history),
        }
        self.store.tables(self.run_id, tables)
        lineage.log_totals(self.store, self.run_id, history, ended_ms)
        if selection := history.read(Selection):
            self.store.describe(self.run_id, tags={"evalkit.selection": selection.describe()})
        if end and end.message:
            self.store.describe(self.run_id, tags={"evalkit.stopped": end.message})
        client.set_terminated(self.run_id, status, ended_ms)

    def _open_run(self, our_id: str, name: str) -> str:
        manifest = self.folder.manifest
        title = f"{name} (simulated)" if manifest.simulated else name
        run_id = self.store.run(self.experiment_id, our_id, title[:250], self.started_ms)
        self.store.client.update_run(run_id, status="RUNNING")
        tags = {
            "evalkit.task": manifest.task,
            "evalkit.folder": str(self.folder.path),
            "evalkit.simulated": manifest.simulated,
            **{f"evalkit.model.{model.role}": model.name for model in manifest.models},
            **{f"version.{package}": number for package, number in manifest.versions.items()},
            **({"mlflow.source.git.commit": manifest.commit} if manifest.commit else {}),
        }
        self.store.describe(run_id, params=flattened(manifest.config), tags=tags)
        return run_id

    def _open_exam(self, exam: Exam) -> None:
        if tracer := self._tracers.get(exam.id):
            tracer.exam = exam
            return
        manifest = self.folder.manifest
        tags = {"evalkit.cases": exam.fingerprint, "evalkit.split": exam.split or "all"}
        run_id = self.run_id
        if exam.role == "compared":
            run_id = self._open_run(f"{manifest.id}-{exam.id}", exam.name)
            tags[PARENT_TAG] = self.run_id
        self.store.describe(run_id, tags=tags)
        self.store.link_prompts(run_id, manifest.agent, exam.instructions)
        self._tracers[exam.id] = Tracer(
            self.store,
            self.experiment_id,
            run_id,
            exam,
            self._options.traces,
            simulated=manifest.simulated,
        )

    def _show_candidate(self, candidate: Candidate) -> None:
        # Lines carry no time, and a repeated upload must give each point the same one.
        at_ms = self.started_ms + candidate.number
        lineage.log_step(self.store, self.run_id, candidate, at_ms)
        if candidate.fate == "kept":
            our_id = f"{self.folder.manifest.id}-candidate-{candidate.number}"
            run_id = self._open_run(our_id, f"candidate {candidate.number}")
            self.store.describe(run_id, tags={PARENT_TAG: self.run_id})
            lineage.log_candidate(self.store, run_id, candidate, self.history, at_ms)

    def _relate(self) -> None:
        """Links a sweep with its jobs, whichever came first, and a run with its source."""
        manifest, store = self.folder.manifest, self.store
        tags = {}
        if manifest.sweep:
            tags[SWEEP_TAG] = manifest.sweep
        for tag, our_id in ((PARENT_TAG, manifest.sweep), ("evalkit.source_run", manifest.source)):
            for run in store.runs_tagged(self.experiment_id, ID_TAG, our_id) if our_id else ():
                tags[tag] = run.info.run_id
        if tags:
            store.describe(self.run_id, tags=tags)
        if manifest.task == "sweep":
            for job in store.runs_tagged(self.experiment_id, SWEEP_TAG, manifest.id):
                store.describe(job.info.run_id, tags={PARENT_TAG: self.run_id})

    def upload_folder(self) -> None:
        """The page goes where people see it, and the rest where `run=ID` can fetch it."""
        for path in sorted(self.folder.path.rglob("*")):
            if path.is_file() and not path.name.startswith(".") and path.name != JSON_REPORT:
                inside = path.parent.relative_to(self.folder.path.parent).parts[1:]
                place = None if path.name == HTML_REPORT else "/".join([FOLDER_ARTIFACT, *inside])
                self.store.client.log_artifact(self.run_id, str(path), place)
        self._ref.synced_bytes = self._offset
        self._ref.write(self.folder)
