"""An MLflow store that an earlier release wrote opens, and a sync doubles nothing in it.

Each archive holds a folder of runs with a loop, as if it had been in /project. Never change one.
"""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from evalkit.store.run_ref import database_uri
from mlflow import MlflowClient
from support import tracking

ARCHIVES = sorted(Path(__file__).parent.glob("mlflow-*.zip"))
RUN = "(SELECT value FROM tags WHERE run_uuid = it.run_uuid AND key = 'evalkit.id')"
ROWS = {
    "runs": f"SELECT {RUN}, start_time, status FROM runs it",
    "metrics": f"SELECT {RUN}, key, step FROM metrics it",
    "params": f"SELECT {RUN}, key, value FROM params it",
    "tags": f"SELECT {RUN}, key FROM tags it",
    "prompts": "SELECT name, version FROM model_versions",
    "traces": "SELECT request_id FROM trace_info",
    "spans": "SELECT trace_id, span_id FROM spans",
    "feedback": "SELECT trace_id, name, value FROM assessments",
}


def read_rows(path="runs/mlflow.db"):
    with closing(sqlite3.connect(path)) as database:
        return {name: Counter(database.execute(query)) for name, query in ROWS.items()}


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_a_sync_adds_what_is_new_and_doubles_nothing(evalkit, archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    uri = database_uri(tmp_path / "runs" / "mlflow.db")
    client = MlflowClient(uri, uri)
    [old] = [run for run in client.search_runs(["1"]) if "mlflow.parentRunId" not in run.data.tags]
    [trace] = tracking.traces(client, old.info.run_id)
    tracking.label(uri, trace.info.trace_id, "Too curt.")
    client.set_tag(old.info.run_id, "mlflow.note.content", "Mine.")
    client.set_prompt_alias("dinner.host", "staging", 2)
    before = read_rows()

    assert len(evalkit("task=sync").report["synced"]) == 1

    after = read_rows()
    for name, rows in before.items():
        assert rows
        assert rows <= after[name]
        assert set(after[name].values()) == {1}
    assert all(after[name] == before[name] for name in ("runs", "prompts"))
    [kept] = tmp_path.glob("runs/mlflow-before-*/mlflow.db")
    assert read_rows(kept) == before
    [loop] = client.search_runs(["1"], "tags.`evalkit.gate` = 'reject'")
    [trace] = tracking.traces(client, loop.info.run_id)
    assert "Too curt." in [each.rationale for each in trace.info.assessments]
    assert loop.data.tags["mlflow.note.content"] == "Mine."
    assert len(tracking.children(client, loop.info.run_id)) == len(before["runs"]) - 1
    assert len(tracking.table(client, loop.info.run_id, "lineage.json")) == 2
    staging = client.get_prompt_version_by_alias("dinner.host", "staging")
    assert "Its parent is candidate 0" in staging.commit_message
