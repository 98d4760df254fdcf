"""Makes MLflow show what a run folder holds. Doing so twice changes nothing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from filelock import FileLock

from evalkit._util.errors import Exit
from evalkit._util.redaction import redact
from evalkit.config.settings import MlflowOptions
from evalkit.mlflow import description, figures, totals
from evalkit.mlflow.store import Store
from evalkit.mlflow.target import Target
from evalkit.mlflow.tracer import Tracer
from evalkit.reports.sections import list_bundled
from evalkit.reports.stored import HTML_REPORT, JSON_REPORT
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit.store.records import AttemptRecord, Exam, Note
from evalkit.store.run_ref import FOLDER_ARTIFACT, RunRef
from evalkit.store.shared_values import SharedValues

_STATUS = {Exit.DONE: "FINISHED", Exit.NO: "FINISHED", Exit.INTERRUPTED: "KILLED"}


class MlflowSync:
    def __init__(self, store: Store, folder: RunFolder, options: MlflowOptions) -> None:
        self._store = store
        self._folder = folder
        self._history = History(folder.manifest)
        self._offset = 0
        self._shared = SharedValues()
        self._tracers: dict[str, Tracer] = {}
        """Of the main and the compared exams, by their ids."""
        self._steps: set[tuple[str, str]] = set()
        """The topic and key of each note that a section has shown. Each may have a child run."""
        self._step_links: dict[str, dict[str, str]] = {}
        self._target = target = Target(store, folder, options)
        self._ref = RunRef(
            tracking_uri=redact(store.uri), experiment_id=target.experiment_id, run_id=target.run_id
        )
        self._ref.write(folder)

    @classmethod
    @contextmanager
    def open(cls, store: Store, folder: RunFolder, options: MlflowOptions) -> Iterator[Self]:
        # A killed run's writer may still be at work when the run is resumed.
        with FileLock(folder.path / ".mirror.lock"):
            yield cls(store, folder, options)

    def catch_up(self) -> None:
        for line, place in self._folder.lines(self._shared, self._offset):
            if isinstance(line, Exam) and line.role != "working":
                self._open_exam(line)
            elif isinstance(line, AttemptRecord) and line.exam in self._tracers:
                self._tracers[line.exam].add(line.attempt)
            elif isinstance(line, Note):
                self._log_step(line)
            self._history.add(line, place)
            self._offset = place.end
        for tracer in self._tracers.values():
            tracer.flush()

    def list_traces(self) -> None:
        """Tells the reports which traces they can link to."""
        links = {tracer.exam.id: tracer.links for tracer in self._list_current()}
        self._ref.traces = self._step_links | links
        self._ref.write(self._folder)

    def close(self) -> None:
        """Logs the scores and the status, then the rest. A run with no end was killed."""
        history, store, target = self._history, self._store, self._target
        end, tracers = history.end, self._list_current()
        ended_ms = int((end.at.timestamp() if end else time.time()) * 1000)
        results: dict[str, str] = {}
        for tracer in tracers:
            found = history.totals(tracer.exam)
            results[tracer.run_id] = description.describe_exam(tracer.exam, found.summary)
            metrics = figures.exam_metrics(found)
            target.parts.send("the scores", store.measure, tracer.run_id, metrics, ended_ms)
        totals.log_totals(target, history, ended_ms)
        status = _STATUS.get(end.code, "FAILED") if end else "KILLED"
        for run_id in {target.run_id, *(tracer.run_id for tracer in tracers)}:
            store.client.set_terminated(run_id, status, ended_ms)
        totals.log_details(target, history, results.get(target.run_id, ""))
        for tracer in tracers:
            self._complete_exam(tracer, results[tracer.run_id])

    def upload_folder(self) -> None:
        """The last step. It raises if a part is missing that another upload may mend."""
        store, target = self._store, self._target
        for path in sorted(self._folder.path.rglob("*")):
            if path.is_file() and not path.name.startswith(".") and path.name != JSON_REPORT:
                # The page goes where people see it, and the rest where `run=ID` can fetch it.
                inside = path.parent.relative_to(self._folder.path).parts
                place = None if path.name == HTML_REPORT else "/".join([FOLDER_ARTIFACT, *inside])
                part = "files of the run folder" if place else "the report"
                target.parts.send(part, store.client.log_artifact, target.run_id, str(path), place)
        skipped = target.parts.list_skipped()
        tags = {"evalkit.skipped": "\n".join(skipped)}
        target.parts.send("the tags", store.replace_tags, target.run_id, tags)
        target.parts.raise_if_failed()
        sampled = [tracer.remark for tracer in self._list_current() if tracer.remark]
        self._ref.remark = "\n".join([*sampled[-1:], *skipped])
        self._ref.synced_bytes = self._offset
        self._ref.write(self._folder)

    def _list_current(self) -> list[Tracer]:
        """Without that of an earlier winner, where a resumed loop has found another."""
        main = self._history.main
        return [t for t in self._tracers.values() if t.exam.role == "compared" or t.exam == main]

    def _open_exam(self, exam: Exam) -> None:
        if tracer := self._tracers.get(exam.id):
            tracer.exam = exam
            return
        target, run_id = self._target, self._target.run_id
        if exam.role == "compared":
            place = len(self._steps) + len(self._tracers) + 1
            run_id = target.open_child(exam.id, exam.name, place)
        self._tracers[exam.id] = target.open_exam(run_id, exam, target.options.traces)

    def _complete_exam(self, tracer: Tracer, result: str) -> None:
        store, target, exam, run_id = self._store, self._target, tracer.exam, tracer.run_id
        if run_id != target.run_id:
            tables = {"scores.json": figures.score_rows(self._history, [exam])}
            target.parts.send("the tables", store.tables, run_id, tables)
        target.link_cases(run_id, exam)
        target.link_prompts(run_id, exam.instructions, description.note_exam(self._history, result))
        tracer.drop_replaced()
        target.parts.send("the tags", store.replace_tags, run_id, {"evalkit.traces": tracer.remark})

    def _log_step(self, note: Note) -> None:
        for section in list_bundled(self._history):
            if (links := section.log_step(self._target, note)) is not None:
                self._steps.add((note.topic, note.key))
                self._step_links |= links
