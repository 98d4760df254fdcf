"""Keeps one MLflow run's traces equal to one exam's attempts."""

from mlflow.entities import Trace, TraceInfo

from evalkit._util.digest import digest
from evalkit._util.phrases import counted
from evalkit.core.verdict import Attempt
from evalkit.mlflow import mlflow_private
from evalkit.mlflow.refusals import Parts
from evalkit.mlflow.store import Store
from evalkit.mlflow.traces import trace_id, trace_of
from evalkit.store.attachments import name_attachments
from evalkit.store.records import Exam
from evalkit.store.run_ref import trace_key

BATCH = 50
PART = "traces"


class Tracer:
    def __init__(
        self,
        store: Store,
        parts: Parts,
        experiment_id: str,
        run_id: str,
        exam: Exam,
        most: int | None,
        *,
        simulated: bool,
    ) -> None:
        self.exam = exam
        self.run_id = run_id
        self._store = store
        self._parts = parts
        self._experiment_id = experiment_id
        self._simulated = simulated
        self._wanted: dict[str, str] = {}
        """Our ids of the traces, by `trace_key`."""
        self._whole: dict[str, str] = {}
        """The server's ids, by ours."""
        self._spanless: set[str] = set()
        """The server's ids of the traces whose upload was cut short."""
        self._theirs: set[str] = set()
        """The server's ids of the traces that someone has labelled or added, which always stay."""
        self._waiting: dict[str, Trace] = {}
        # Sampled by a hash of the id, so that two runs trace the same cases and still pair.
        self._sample = set(
            sorted(exam.cases, key=digest)[: None if most is None else most // exam.repeats]
        )
        self._failures_left = most or 0
        parts.send(PART, self._list_stored)

    @property
    def links(self) -> dict[str, str]:
        """The ids that MLflow's UI opens from a link, by `trace_key`. Before 3.0 it opens none."""
        return {key: own for key, own in self._wanted.items() if self._whole.get(own) == own}

    @property
    def remark(self) -> str:
        if len(self._sample) == len(self.exam.cases):
            return ""
        traced = sum(own in self._whole for own in self._wanted.values())
        return (
            f"MLflow has every score and reason, and traces of {counted(traced, 'attempt')}: a "
            "sample, and failures. mlflow.traces=null keeps them all."
        )

    def add(self, attempt: Attempt) -> None:
        key = trace_key(attempt)
        if attempt.case.id not in self._sample and key not in self._wanted:
            if attempt.status == "passed" or self._failures_left == 0:
                return
            self._failures_left -= 1
        self._wanted[key] = own = trace_id(self.run_id, attempt)
        if own not in self._whole:
            self._parts.send(PART, self._queue, attempt)
        if len(self._waiting) >= BATCH:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            self._parts.send(PART, self._store_waiting)
            self._waiting = {}

    def drop_replaced(self) -> None:
        """Deletes the traces of attempts that were made again after an error."""
        self.flush()
        self._parts.send(PART, self._delete_unwanted)

    def _list_stored(self) -> None:
        for info in self._store.list_traces(self._experiment_id, self.run_id):
            if _is_labelled(info) or info.trace_metadata.get("mlflow.sourceRun") != self.run_id:
                self._theirs.add(info.trace_id)
            if own := mlflow_private.find_own_id(info):
                self._whole[own] = info.trace_id
            else:
                self._spanless.add(info.trace_id)

    def _queue(self, attempt: Attempt) -> None:
        # The run's artifacts hold each file once, where every trace would hold it again.
        light = Attempt.model_validate(name_attachments(attempt.model_dump(mode="json")))
        trace = trace_of(light, self._experiment_id, self.run_id, simulated=self._simulated)
        self._waiting[trace.info.trace_id] = trace

    def _store_waiting(self) -> None:
        store, started = self._store, []
        for own, trace in self._waiting.items():
            if own in self._spanless:  # to start it again would double its feedback
                info = mlflow_private.read_trace(store.uri, own)
            else:
                info = mlflow_private.start_trace(store.uri, trace)
            if info.trace_id != own:
                self._parts.skip("verdicts on traces", "a server before 3.0 has no place for them.")
            self._spanless.add(info.trace_id)
            started.append((trace, info))
        mlflow_private.store_spans(store.uri, self._experiment_id, started)
        for trace, info in started:
            self._spanless.remove(info.trace_id)
            self._whole[trace.info.trace_id] = info.trace_id

    def _delete_unwanted(self) -> None:
        wanted = set(self._wanted.values())
        stale = [self._whole.pop(own) for own in sorted(self._whole.keys() - wanted)]
        stale += sorted(self._spanless - wanted)
        stale = [each for each in stale if each not in self._theirs]
        for start in range(0, len(stale), BATCH):
            batch = stale[start : start + BATCH]
            self._store.client.delete_traces(self._experiment_id, trace_ids=batch)


def _is_labelled(info: TraceInfo) -> bool:
    return any(each.source.source_id != "evalkit" for each in info.assessments)
