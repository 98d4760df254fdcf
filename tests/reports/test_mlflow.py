"""What reaches MLflow, read back through its client."""

import json
import shutil
import socket
from urllib.parse import quote

import pytest

from evalkit.store.folder import RunFolder
from evalkit.store.run_ref import RunRef
from support import tracking
from support.server import Status


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store") / "feature%2Fx"  # as Jenkins names a branch's folder


@pytest.fixture
def tracked(evalkit, store):
    return lambda *arguments: evalkit(f"runs_dir={store}", *arguments, mlflow=True)


def run_id(ran):
    return ran.report["mlflow"]["run_id"]


def test_every_score_and_reason_can_be_read_back(tracked, store, tmp_path):
    ran = tracked("world=bank", "cases=[solde,virement_loyer]", "audit=rating")

    client = ran.mlflow()
    run = client.get_run(run_id(ran))
    assert (store / "mlflow.db").stat().st_size > 0
    assert (run.info.status, run.info.run_name) == (
        "FINISHED",
        "bank trajectory+checker (simulated)",
    )
    assert run.data.params["world.kind"] == "bank"
    assert run.data.metrics["pass_rate"] == 1
    assert run.data.metrics["checker/wrongful_changes"] == 0
    assert run.data.tags["evalkit.simulated"] == "true"
    assert {"evalkit.cases", "version.google-adk"} <= set(run.data.tags)
    expected = {
        (case["id"], judge): (verdict["score"], "\n".join(verdict["reasons"]))
        for case in ran.report["cases"]
        for judge, verdict in (case["verdicts"] | case["audit"]).items()
    }
    rows = tracking.table(client, run_id(ran))
    assert {(r["case"], r["judge"]): (r["score"], r["reasons"]) for r in rows} == expected
    traces = tracking.traces(client, run_id(ran))
    assert expected == {
        (tracking.sitting(trace)[0], feedback.name): (feedback.value, feedback.rationale)
        for trace in traces
        for feedback in trace.info.assessments
        if feedback.name != "passed"
    }
    for trace in traces:
        assert sorted(span.span_type for span in trace.data.spans) == [
            "AGENT",
            "LLM",
            "LLM",
            "TOOL",
        ]
    assert [path.name for path in tmp_path.iterdir()] == ["last-report.json"]


def test_two_runs_pair_and_each_instruction_is_one_prompt_version(tracked):
    runs = [
        tracked("cases=[p1,p2]", f"instruction={name}") for name in ("draft", "careful", "draft")
    ]

    client = runs[0].mlflow()
    draft, careful, again = (
        json.loads(client.get_run(run_id(ran)).data.tags["mlflow.linkedPrompts"]) for ran in runs
    )
    assert draft == again != careful
    assert "JSON" in client.get_prompt_version(careful[0]["name"], careful[0]["version"]).template
    first, second = (
        sorted(trace.data.request for trace in tracking.traces(client, run_id(ran)))
        for ran in runs[:2]
    )
    assert first == second


def test_a_large_exam_traces_a_sample_and_failures_and_says_so(tracked):
    ran = tracked("split=test", "instruction=hacked", "mlflow.traces=5", "ui.port=5055")

    traces = tracking.traces(ran.mlflow(), run_id(ran))
    assert len(traces) == 10
    folder = RunFolder(ran.folder)
    ref, history = RunRef.read(folder), folder.history()
    links = {a.case.id: ref.trace_url(history.main.id, a) for a in history.attempts(history.main)}
    page = f"http://127.0.0.1:5055/#/experiments/{ref.experiment_id}/traces?selectedEvaluationId="
    assert {case: url for case, url in links.items() if url} == {
        tracking.sitting(trace)[0]: page + trace.info.trace_id for trace in traces
    }
    assert "MLflow: http://127.0.0.1:5055/" in ran.out
    assert len(tracking.table(ran.mlflow(), run_id(ran))) == 60
    assert "mlflow.traces=null keeps them all" in ran.out


def test_a_retried_error_replaces_its_trace(tracked, server):
    server.brain = lambda asked: Status(400) if "(p1)" in asked.text else "No idea."
    broken = tracked("cases=[p1,p2]")
    client = broken.mlflow()
    assert client.get_run(run_id(broken)).info.status == "FAILED"
    server.brain = lambda asked: "No idea."

    resumed = tracked(f"resume={run_id(broken)}")

    assert run_id(resumed) == run_id(broken)
    assert client.get_run(run_id(broken)).info.status == "FINISHED"
    assert client.get_run(run_id(broken)).data.metrics["error"] == 0
    assert [t.info.tags["status"] for t in tracking.traces(client, run_id(broken))] == [
        "failed"
    ] * 2


def test_with_the_server_down_the_exam_finishes_and_sync_uploads_it_once(
    evalkit, store, monkeypatch
):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        ran = evalkit("cases=[p1,p2]", mlflow=True)
        assert (ran.code, run_id(ran)) == (0, None)
        assert "task=sync" in ran.out
        assert evalkit("task=sync").code == 3
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{quote(str(store))}/mlflow.db")

    assert evalkit("task=sync").report["synced"] == [str(ran.folder)]
    assert evalkit("task=sync").report["synced"] == []
    (ran.folder / "mlflow.json").unlink()
    assert evalkit("task=sync", f"run={ran.folder}").code == 0

    ran.report = json.loads((ran.folder / "report.json").read_text("utf-8"))
    client = ran.mlflow()
    run = client.get_run(run_id(ran))
    twins = f"tags.`evalkit.id` = '{run.data.tags['evalkit.id']}'"
    assert len(client.search_runs([run.info.experiment_id], twins)) == 1
    assert [len(t.info.assessments) for t in tracking.traces(client, run_id(ran))] == [2, 2]
    assert len(client.get_metric_history(run_id(ran), "pass_rate")) == 1


def test_a_run_whose_folder_is_elsewhere_is_fetched_by_its_mlflow_id(tracked):
    cut = tracked("limits.calls=3")
    shutil.rmtree(cut.folder)

    resumed = tracked(f"resume={run_id(cut)}", "limits.calls=null")

    assert (resumed.code, resumed.report["model"]["calls"]) == (0, 8)
    assert run_id(resumed) == run_id(cut)


def test_a_sweep_is_a_parent_with_a_child_for_each_job(tracked):
    ran = tracked("-m", "cases=p1", "judge=checker,rating")

    client = ran.mlflow()
    parents = [
        client.get_run(job["run_id"]).data.tags["mlflow.parentRunId"] for job in ran.report["jobs"]
    ]
    assert parents == [run_id(ran)] * 2
    assert client.get_run(run_id(ran)).info.status == "FINISHED"
    jobs = tracking.table(client, run_id(ran), "jobs.json")
    assert [(job["job"], job["pass_rate"]) for job in jobs] == [
        ("judge=checker", 0),
        ("judge=rating", 1),
    ]


@pytest.mark.parametrize("status", [400, 401])
def test_the_key_is_nowhere_even_when_the_provider_echoes_it(tracked, server, store, status):
    echo = f"You sent {server.key}."
    server.brain = lambda asked: Status(status, echo) if "(p2)" in asked.text else echo

    ran = tracked("cases=[p1,p2]", "cache=true", "concurrency=1", "model=gemini")

    assert "You sent [redacted]" in ran.out
    assert server.key not in ran.out + json.dumps(ran.report)
    files = [path for path in store.rglob("*") if path.is_file()]
    assert store / "mlflow.db" in files
    assert [path for path in files if server.key.encode() in path.read_bytes()] == []


def test_a_database_whose_making_was_cut_short_is_made_again(tmp_path, monkeypatch):
    from evalkit.store.mlflow_store import Store

    def interrupt(*given, **named):
        raise KeyboardInterrupt

    uri = f"sqlite:///{tmp_path}/mlflow.db"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("alembic.op.create_index", interrupt)
        Store(uri, tmp_path)

    assert not (tmp_path / "mlflow.db").exists()
    assert Store(uri, tmp_path).experiment("evalkit") == "1"
