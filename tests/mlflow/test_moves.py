"""A folder of runs that was moved or copied, with what people have added in MLflow."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from evalkit.store.folder import RunFolder
from evalkit.store.run_ref import RunRef, database_uri
from mlflow import MlflowClient
from support import tracking

ARCHIVE = Path(__file__).parents[1] / "stored" / "mlflow-2.zip"


def open_store(runs):
    uri = database_uri(runs / "mlflow.db")
    return MlflowClient(uri, uri)


def read_files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def count_rows(runs):
    with closing(sqlite3.connect(runs / "mlflow.db")) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            name: database.execute(f"SELECT count(*) FROM {name}").fetchone() for (name,) in tables
        }


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_sync_rebuilds_the_store_with_all_that_people_added(evalkit, tmp_path, carry):
    first, second = tmp_path / "first", tmp_path / "second copy"
    ran = evalkit("cases=p1", f"runs_dir={first}", mlflow=True)
    client, run_id = ran.mlflow(), ran.report["mlflow"]["run_id"]
    [trace] = tracking.traces(client, run_id)
    label = tracking.label(client.tracking_uri, trace.info.trace_id, "Too curt.")
    client.set_trace_tag(trace.info.trace_id, "seen", "yes")
    client.set_tag(run_id, "mlflow.note.content", "Mine.")
    client.update_run(run_id, name="Renamed")
    client.log_text(run_id, "By hand.", "notes/mine.txt")
    client.rename_experiment("1", "Dinners")
    client.set_experiment_tag("1", "mlflow.note.content", f"The best is {run_id}.")
    client.register_prompt("dinner.host", "Written in the UI.")
    client.set_prompt_alias("dinner.host", "staging", 2)
    dataset = client.create_dataset("hard", "1").dataset_id
    binned = client.create_experiment("Binned", str(first / "mlartifacts" / "2"))
    own = client.create_run(binned).info.run_id
    for step, value in enumerate([0.5, 0.25]):
        client.log_metric(own, "loss", value, step=step)
    client.delete_experiment(binned)
    rows, was = count_rows(first), client.get_run(run_id)
    carry(first, second)
    original = read_files(first)

    assert evalkit("task=sync", f"runs_dir={second}").code == 0

    client = open_store(second)
    [run] = client.search_runs(["1"])
    assert (run.info.run_id, run.inputs, run.data.metrics) == (run_id, was.inputs, was.data.metrics)
    assert (run.info.run_name, run.data.tags["mlflow.note.content"]) == ("Renamed", "Mine.")
    [again] = tracking.traces(client, run_id)
    assert label.assessment_id in [each.assessment_id for each in again.info.assessments]
    assert (again.info.tags["seen"], len(again.data.spans)) == ("yes", len(trace.data.spans))
    experiment = client.get_experiment_by_name("Dinners")
    assert experiment.tags["mlflow.note.content"] == f"The best is {run_id}."
    places = [run.info.artifact_uri, again.info.tags["mlflow.artifactLocation"]]
    for place in (*places, experiment.artifact_location):
        assert place.startswith((second / "mlartifacts").as_uri())
    assert Path(client.download_artifacts(run_id, "notes/mine.txt")).read_text() == "By hand."
    staging = client.get_prompt_version_by_alias("dinner.host", "staging")
    assert staging.template == "Written in the UI."
    assert [each.dataset_id for each in client.search_datasets(["1"])] == [dataset]
    [own] = client.search_runs([binned], run_view_type=2)
    assert [each.value for each in client.get_metric_history(own.info.run_id, "loss")] == [
        0.5,
        0.25,
    ]
    assert all(count >= rows[table] for table, count in count_rows(second).items())
    assert len(client.search_experiments(view_type=3)) == 3

    assert read_files(first) == original
    [kept] = second.glob("mlflow-before-*")
    assert count_rows(kept) == rows
    assert (kept / "mlartifacts" / run_id / "artifacts" / "notes" / "mine.txt").is_file()
    assert RunRef.read(RunFolder(second / ran.folder.name)).run_id == run_id


def test_until_the_sync_nothing_goes_to_the_old_place_and_a_second_move_works(evalkit, tmp_path):
    first, second = tmp_path / "runs", tmp_path / "second"
    shutil.unpack_archive(ARCHIVE, tmp_path)
    assert evalkit("task=sync").code == 0
    client = open_store(first)
    [loop] = client.search_runs(["1"], "tags.`evalkit.gate` = 'reject'")
    client.delete_run(loop.info.run_id)
    shutil.copytree(first, second)
    original = read_files(first)

    ran = evalkit("cases=p1", f"runs_dir={second}", mlflow=True)
    ui = evalkit("task=ui", f"runs_dir={second}")

    assert (ran.code, ui.code) == (0, 2)
    assert all("moved or copied" in " ".join(each.out.split()) for each in (ran, ui))
    assert evalkit("task=sync", f"runs_dir={second}").report["synced"] == [str(ran.folder)]
    assert read_files(first) == original
    [deleted] = open_store(second).search_runs(["1"], run_view_type=2)
    assert deleted.info.run_id == loop.info.run_id
    assert evalkit("task=sync", f"runs_dir={second}").report["synced"] == []


def test_a_rebuild_that_fails_leaves_the_store_as_it_was(evalkit, tmp_path, monkeypatch):
    def fill_disk(*given, **named):
        raise OSError("No space left")

    shutil.unpack_archive(ARCHIVE, tmp_path)
    before = (tmp_path / "runs" / "mlflow.db").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copytree", fill_disk)
        assert evalkit("task=sync").code == 3

    assert (tmp_path / "runs" / "mlflow.db").read_bytes() == before
    assert evalkit("task=sync").code == 0


def test_a_database_that_is_kept_elsewhere_is_rebuilt_too(evalkit, tmp_path, monkeypatch):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    shutil.move("runs/mlflow.db", "mlflow.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db")

    assert evalkit("task=sync").code == 0

    for run in open_store(tmp_path).search_runs(["1"]):
        assert run.info.artifact_uri.startswith((tmp_path / "runs").as_uri())
