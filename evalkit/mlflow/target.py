"""Where in MLflow one run folder goes: its run, and the children of that run."""

import json
import os
from pathlib import Path

from mlflow.entities import Dataset, DatasetInput, InputTag

from evalkit._util.options import flattened
from evalkit.config.settings import MlflowOptions
from evalkit.mlflow.refusals import Parts
from evalkit.mlflow.store import ID_TAG, Store
from evalkit.mlflow.tracer import Tracer
from evalkit.store.folder import RunFolder
from evalkit.store.records import Exam, Instructions, Manifest

PARENT_TAG = "mlflow.parentRunId"
SWEEP_TAG = "evalkit.sweep"


class Target:
    def __init__(self, store: Store, folder: RunFolder, options: MlflowOptions) -> None:
        self.store = store
        self.folder = folder
        self.options = options
        manifest = folder.manifest
        self.started_ms = int(manifest.created.timestamp() * 1000)
        name = options.experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or "evalkit"
        self.experiment_id = store.experiment(name)
        self.parts = Parts(lambda: store.client.get_experiment(self.experiment_id))
        # A job's own part comes first, since a list of runs cuts long names short.
        name = f"{manifest.job}, {manifest.name}" if manifest.job else manifest.name
        self.run_id = self._open_run(manifest.id, name, self.started_ms, mark=manifest.id[:6])
        self._relate()

    def open_child(self, key: str, name: str, place: int) -> str:
        """Charts order runs by their start, so children start `place` ms after their parent."""
        run_id = self._open_run(f"{self.folder.manifest.id}-{key}", name, self.started_ms + place)
        self.store.describe(run_id, tags={PARENT_TAG: self.run_id})
        return run_id

    def open_exam(self, run_id: str, exam: Exam, most_traces: int | None) -> Tracer:
        tags = {"evalkit.cases": exam.fingerprint, "evalkit.split": exam.split or "all"}
        self.store.describe(run_id, tags=tags)
        simulated = self.folder.manifest.simulated
        return Tracer(
            self.store,
            self.parts,
            self.experiment_id,
            run_id,
            exam,
            most_traces,
            simulated=simulated,
        )

    def link_cases(self, run_id: str, exam: Exam) -> None:
        cases = _describe_cases(self.folder.manifest, exam)
        self.parts.send("the dataset", self.store.client.log_inputs, run_id, [cases])

    def link_prompts(self, run_id: str, instructions: Instructions, note: str) -> None:
        app = self.folder.manifest.agent or "agent"
        for agent, text in instructions.items():
            if text:
                part = f"the prompt of {agent}"
                self.parts.send(part, self.store.link_prompt, run_id, app, agent, text, note)

    def _open_run(self, our_id: str, name: str, started_ms: int, mark: str = "") -> str:
        manifest = self.folder.manifest
        title = label_run(name, simulated=manifest.simulated)
        run_id = self.store.run(self.experiment_id, our_id, title, started_ms, mark=mark)
        self.store.client.update_run(run_id, status="RUNNING")
        tags = {
            "evalkit.task": manifest.task,
            "evalkit.folder": str(self.folder.path),
            "evalkit.simulated": manifest.simulated,
            **{f"evalkit.model.{model.role}": model.name for model in manifest.models},
            **{f"version.{package}": number for package, number in manifest.versions.items()},
            **({"mlflow.source.git.commit": manifest.commit} if manifest.commit else {}),
        }
        self.parts.send("the tags", self.store.describe, run_id, tags=tags)
        params = flattened(manifest.config)
        self.parts.send("the parameters", self.store.describe, run_id, params=params)
        return run_id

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
        if manifest.is_sweep:
            for job in store.runs_tagged(self.experiment_id, SWEEP_TAG, manifest.id):
                store.describe(job.info.run_id, tags={PARENT_TAG: self.run_id})


def _describe_cases(manifest: Manifest, exam: Exam) -> DatasetInput:
    """As a dataset, by which runs on the same cases are found. They are in the run folder."""
    world = manifest.config["world"]
    if manifest.config.get("source") and not (manifest.agent or manifest.source):
        world = {"kind": manifest.task}  # its conversations are the source's
    path = world.get(exam.split) or world.get("path")
    if isinstance(path, str):
        name, kind, source = Path(path).name, "local", json.dumps({"uri": path})
    else:
        name, kind, source = world["kind"], "code", json.dumps({"tags": {"world": world["kind"]}})
    dataset = Dataset(
        name=f"{name} {exam.split or ''}".strip()[:250],
        digest=exam.fingerprint,
        source_type=kind,
        source=source,
        profile=json.dumps({"num_rows": len(exam.cases) + len(exam.skipped)}),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "eval")])


def label_run(name: str, *, simulated: bool) -> str:
    label = " (simulated)" if simulated else ""
    return name[: 250 - len(label)] + label
