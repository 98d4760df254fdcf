"""Keeps one MLflow run's traces equal to one exam's attempts."""

from mlflow.entities import Trace

from evalkit._util.digest import digest
from evalkit.core.verdict import Attempt
from evalkit.reports.mlflow.traces import trace_id, trace_of
from evalkit.store import mlflow_private
from evalkit.store.mlflow_store import Store
from evalkit.store.records import Exam
from evalkit.store.run_ref import trace_key

BATCH = 50


class Tracer:
    def __init__(
        self,
        store: Store,
        experiment_id: str,
        run_id: str,
        exam: Exam,
        most: int | None,
        *,
        simulated: bool,
    ) -> None:
        self.exam = exam
        self.run_id = run_id
        self.ids: dict[str, str] = {}
        self._store = store
        self._experiment_id = experiment_id
        self._simulated = simulated
        self._stored = store.trace_ids(experiment_id, run_id)
        self._waiting: list[Trace] = []
        # Sampled by a hash of the id, so that two runs trace the same cases and still pair.
        self._sample = set(
            sorted(exam.cases, key=digest)[: None if most is None else most // exam.repeats]
        )
        self._failures_left = most or 0

    @property
    def remark(self) -> str:
        if len(self._sample) == len(self.exam.cases):
            return ""
        return (
            f"MLflow has every score and reason, and traces of {len(self.ids)} attempts: a "
            "sample, and failures. mlflow.traces=null keeps them all."
        )

    def add(self, attempt: Attempt) -> None:
        key = trace_key(attempt)
        if attempt.case.id not in self._sample and key not in self.ids:
            if attempt.status == "passed" or self._failures_left == 0:
                return
            self._failures_left -= 1
        self.ids[key] = wanted = trace_id(self.run_id, attempt)
        if wanted not in self._stored:
            self._stored.add(wanted)
            self._waiting.append(
                trace_of(attempt, self._experiment_id, self.run_id, simulated=self._simulated)
            )
        if len(self._waiting) >= BATCH:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            mlflow_private.store_traces(self._store.uri, self._experiment_id, self._waiting)
            self._waiting = []

    def drop_replaced(self) -> None:
        """Deletes the traces of attempts that were made again after an error."""
        self.flush()
        stale = sorted(self._stored - set(self.ids.values()))
        for start in range(0, len(stale), BATCH):
            batch = stale[start : start + BATCH]
            self._store.client.delete_traces(self._experiment_id, trace_ids=batch)
        self._stored -= set(stale)
