"""An exam's cases as an MLflow dataset, by which runs on the same cases are found and grouped."""

import json
from pathlib import Path

from mlflow.entities import Dataset, DatasetInput, InputTag

from evalkit.store.records import Exam, Manifest


def describe_cases(manifest: Manifest, exam: Exam) -> DatasetInput:
    """MLflow is told where the cases came from. They are themselves in the run folder."""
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
