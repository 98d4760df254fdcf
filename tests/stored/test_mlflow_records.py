"""An MLflow store that an earlier release wrote opens, and a sync doubles nothing in it.

Each archive holds a folder of runs with a loop, as if it had been in /project. Never change one.
"""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from mlflow import MlflowClient

from evalkit.store.run_ref import database_uri
from support import tracking

ARCHIVES = sorted(Path(__file__).parent.glob("mlflow-*.zip"))
ROWS = {
    "runs": "SELECT run_uuid FROM runs",
    "metrics": "SELECT run_uuid, key, step FROM metrics",
    "prompts": "SELECT name, version FROM model_versions",
    "traces": "SELECT request_id FROM trace_info",
    "feedback": "SELECT trace_id, name FROM assessments",
}


def read_rows():
    with closing(sqlite3.connect("runs/mlflow.db")) as database:
        return {name: Counter(database.execute(query)) for name, query in ROWS.items()}


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_a_sync_adds_what_is_new_and_doubles_nothing(evalkit, archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    before = read_rows()

    assert len(evalkit("task=sync").report["synced"]) == 1

    after = read_rows()
    assert (after["runs"], after["prompts"]) == (before["runs"], before["prompts"])
    for name, rows in before.items():
        assert rows
        assert rows <= after[name]
        assert set(after[name].values()) == {1}
    uri = database_uri(tmp_path / "runs" / "mlflow.db")
    client = MlflowClient(uri, uri)
    [loop] = client.search_runs(["1"], "tags.`evalkit.gate` = 'reject'")
    assert len(tracking.traces(client, loop.info.run_id)) == 1
    assert len(tracking.table(client, loop.info.run_id, "lineage.json")) == 2
    assert "Its parent is candidate 0" in client.get_prompt_version("dinner.host", 2).commit_message
