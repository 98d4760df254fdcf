"""Servers that refuse a part of a run: an old one, and one that is told to."""

import os
import signal
import subprocess
from contextlib import suppress
from unittest.mock import create_autospec
from urllib.request import urlopen

import pytest
from mlflow.exceptions import MlflowException

from evalkit._util.errors import BadInput, Halt
from evalkit.config.settings import MlflowOptions
from evalkit.mlflow import mlflow_private
from evalkit.mlflow.store import Store
from evalkit.mlflow.upload import MlflowSync
from evalkit.store.folder import RunFolder
from evalkit.store.run_ref import RunRef, database_uri
from mlflow import MlflowClient
from support import tracking
from support.command import ROOT
from support.ports import free_port
from support.programs import need

OLD_MLFLOW = ROOT / ".venv-old-mlflow" / "bin"


@pytest.fixture
def old_server(tmp_path, monkeypatch):
    need((OLD_MLFLOW / "mlflow").exists(), "MLflow 2.22 is missing: make old-mlflow-setup")
    port, home = free_port(), tmp_path / "server"
    home.mkdir()
    command = [OLD_MLFLOW / "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", database_uri(home / "mlflow.db")]
    own = os.environ | {"PATH": f"{OLD_MLFLOW}{os.pathsep}{os.environ['PATH']}"}
    with subprocess.Popen(
        command, cwd=home, env=own, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as server:
        try:
            assert any("Listening at" in line for line in server.stderr)
            with urlopen(f"http://127.0.0.1:{port}/version", timeout=240) as version:
                assert version.read().startswith(b"2.22.")
            monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


@pytest.mark.slow
def test_a_run_on_mlflow_2_22_finishes_with_its_metrics_and_syncs_once(evalkit, old_server):
    ran = evalkit("experiment=optimize_proxy", "mlflow.traces=1", mlflow=True)

    assert "task=sync" not in ran.out
    assert "MLflow lacks verdicts on traces: a server before 3.0" in ran.out
    client, run_id = ran.mlflow(), ran.report["mlflow"]["run_id"]
    run = client.get_run(run_id)
    assert (run.info.status, run.data.tags["evalkit.gate"]) == ("FINISHED", "reject")
    assert run.data.metrics["pass_rate"] == ran.report["pass_rate"]
    assert run.data.metrics["gate/difference"] == ran.report["gate"]["pass_rate"]["difference"]
    assert [each.info.status for each in tracking.children(client, run_id)] == ["FINISHED"] * 3
    assert len(tracking.table(client, run_id)) > 120
    assert "4.5 stars" in client.get_prompt_version("dinner.host", 2).template
    [trace] = tracking.traces(client, run_id)
    assert trace.data.spans[1].inputs["messages"][0]["role"] == "system"
    assert not any(RunRef.read(RunFolder(ran.folder)).traces.values())

    assert evalkit("task=sync", f"run={ran.folder}").code == 0
    assert [t.info.trace_id for t in tracking.traces(client, run_id)] == [trace.info.trace_id]


def test_a_refused_part_is_named_and_only_a_failed_one_asks_for_a_sync(
    evalkit, tmp_path, monkeypatch
):
    folder = RunFolder(evalkit("cases=p1").folder)
    store = Store(database_uri(tmp_path / "mlflow.db"), tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.uri)

    def upload(owner, name, status):
        def refuse(*given, **named):
            raise MlflowException(f"API request failed with error code {status} != 200.")

        with (
            monkeypatch.context() as patch,
            MlflowSync.open(store, folder, MlflowOptions()) as sync,
        ):
            patch.setattr(owner, name, refuse)
            sync.catch_up()
            sync.list_traces()
            sync.close()
            sync.upload_folder()

    upload(mlflow_private, "start_trace", 413)
    ref = RunRef.read(folder)
    assert ref.remark.startswith("MLflow lacks traces: API request failed with error code 413")
    assert (bool(ref.synced_bytes), any(ref.traces.values())) == (True, False)
    run = store.client.get_run(ref.run_id)
    assert (run.info.status, run.data.metrics["failed"]) == ("FINISHED", 1)

    with pytest.raises(Halt, match="it lacks the tables"):
        upload(Store, "tables", 500)
    assert RunRef.read(folder).synced_bytes is None
    run = store.client.get_run(ref.run_id)
    assert (run.info.status, len(tracking.traces(store.client, ref.run_id))) == ("FINISHED", 1)
    assert run.data.tags["evalkit.skipped"].startswith("MLflow lacks the tables")


def test_names_follow_the_rules_of_databricks(tmp_path, monkeypatch):
    client = create_autospec(MlflowClient)
    client.return_value.get_prompt.return_value = None
    monkeypatch.setattr("evalkit.mlflow.store.MlflowClient", client)

    with pytest.raises(BadInput, match=r"mlflow.experiment=/Users/"):
        Store("databricks", tmp_path).experiment("evalkit")
    with pytest.raises(BadInput, match=r"mlflow.prompt_schema=CATALOG.SCHEMA"):
        Store("databricks", tmp_path).prompt("desk", "root", "Be kind.")
    Store("databricks://team", tmp_path, "main.evals").prompt("my-desk", "root", "Be kind.")

    assert client.call_args.kwargs["registry_uri"] == "databricks-uc://team"
    assert client.return_value.register_prompt.call_args.args[0] == "main.evals.my_desk_root"
