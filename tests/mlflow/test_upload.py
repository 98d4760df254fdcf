"""What reaches MLflow, read back through its client."""

import json
import re
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest

from evalkit.store.folder import RunFolder
from evalkit.store.run_ref import RunRef
from support import own, tracking
from support.server import Call, Status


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
        for feedback in tracking.feedback(trace)
        if feedback.name != "passed"
    }
    for trace in traces:
        assert sorted(span.span_type for span in trace.data.spans) == [
            "AGENT",
            "LLM",
            "LLM",
            "TOOL",
        ]
    [cases] = run.inputs.dataset_inputs
    assert (cases.dataset.name, cases.dataset.digest) == (
        "bank val",
        run.data.tags["evalkit.cases"],
    )
    assert json.loads(cases.dataset.profile) == {"num_rows": 2}
    assert run.data.tags["mlflow.note.content"].startswith("**Pass rate 100% (95% interval 34% to")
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
    prompt = client.get_prompt_version(careful[0]["name"], careful[0]["version"])
    assert "JSON" in prompt.template
    assert 'simulated run "dinner checker careful". Pass rate 100%' in prompt.commit_message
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


def test_two_runs_of_one_name_are_told_apart_and_their_links_follow_the_port(evalkit):
    old, new = (evalkit('name="Bob\'s 100%"', "cases=[p1]", mlflow=True) for _ in range(2))
    names = [old.mlflow().get_run(run_id(each)).info.run_name for each in (old, new)]
    mark = new.folder.name[-6:]
    assert names == ["Bob's 100% (simulated)", f"{mark} Bob's 100% (simulated)"]

    compared = evalkit("task=compare", f"baseline={old.folder}", "run=last", "ui.port=5077")
    assert "Choose Details" in compared.out
    [page] = new.folder.glob("compare-*.html")
    assert f"{new.folder.name} against {old.folder.name}" in page.read_text("utf-8")
    for report in (page, old.folder / "report.html"):
        assert set(re.findall(r"127\.0\.0\.1:(\d+)/#", report.read_text("utf-8"))) == {"5077"}


def test_a_retried_error_replaces_its_trace(tracked, server):
    server.brain = lambda asked: Status(400) if "(p1)" in asked.text else "No idea."
    broken = tracked("cases=[p1,p2]")
    client = broken.mlflow()
    assert client.get_run(run_id(broken)).info.status == "FAILED"
    server.brain = lambda asked: "No idea."

    resumed = tracked(f"resume={run_id(broken)}")

    assert run_id(resumed) == run_id(broken)
    assert client.get_run(run_id(broken)).info.status == "FINISHED"
    data = client.get_run(run_id(broken)).data
    assert data.metrics["error"] == 0
    assert "0%" in data.tags["mlflow.note.content"]
    assert "error" not in data.tags["mlflow.note.content"]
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
    assert [len(tracking.feedback(t)) for t in tracking.traces(client, run_id(ran))] == [2, 2]
    assert len(client.get_metric_history(run_id(ran), "pass_rate")) == 1


def test_a_run_whose_folder_is_elsewhere_is_fetched_by_its_mlflow_id(tracked):
    cut = tracked("limits.calls=3")
    shutil.rmtree(cut.folder)

    resumed = tracked(f"resume={run_id(cut)}", "limits.calls=null")

    assert (resumed.code, resumed.report["model"]["calls"]) == (0, 8)
    assert run_id(resumed) == run_id(cut)
    assert "evalkit.stopped" not in resumed.mlflow().get_run(run_id(cut)).data.tags


def test_a_sweep_is_a_parent_with_a_child_for_each_job(tracked):
    ran = tracked("-m", "cases=p1", "judge=checker,rating")

    client = ran.mlflow()
    parents = [
        client.get_run(job["run_id"]).data.tags["mlflow.parentRunId"] for job in ran.report["jobs"]
    ]
    assert parents == [run_id(ran)] * 2
    sweep = client.get_run(run_id(ran))
    assert (sweep.info.status, sweep.info.run_name) == ("FINISHED", "sweep judge (simulated)")
    assert sweep.data.tags["evalkit.simulated"] == "true"
    figures = ("pass_rate", "jobs/lowest_pass_rate", "jobs/highest_pass_rate", "passed", "failed")
    assert [sweep.data.metrics[name] for name in figures] == [0.5, 0, 1, 1, 1]
    assert [job.info.run_name for job in tracking.children(client, run_id(ran))] == [
        "judge=checker, dinner checker (simulated)",
        "judge=rating, dinner rating (simulated)",
    ]
    jobs = tracking.table(client, run_id(ran), "jobs.json")
    assert [(job["job"], job["pass_rate"]) for job in jobs] == [
        ("judge=checker", 0),
        ("judge=rating", 1),
    ]


def test_a_loop_shows_its_decision_and_its_candidates_in_order(evalkit, tmp_path):
    ran = evalkit("experiment=optimize_proxy", "mlflow.traces=3", mlflow=True)

    client = ran.mlflow()
    data, change = client.get_run(run_id(ran)).data, ran.report["gate"]["pass_rate"]
    assert data.tags["evalkit.gate"] == "reject"
    assert data.tags["evalkit.gate.reasons"] == " ".join(ran.report["gate"]["reasons"])
    figures = [data.metrics[f"gate/difference{end}"] for end in ("", "_low", "_high")]
    assert figures == [change["difference"], *change["interval"]]
    assert data.metrics["gate/checker/pass_rate/difference"] == pytest.approx(-40 / 60)
    lead, _, grounds, *_ = data.tags["mlflow.note.content"].split("\n\n")
    assert re.match(r"\*\*The new instruction of \w+ did worse, and may have gamed the judge", lead)
    assert lead.endswith(f"/runs/{run_id(ran)}/artifacts/report.html).")
    assert "34 fixed, 0 broken" in grounds
    assert "0 fixed, 40 broken" in grounds
    page = Path(client.download_artifacts(run_id(ran), "lineage/001-kept.html", str(tmp_path)))
    assert "4.5 stars or more" in page.read_text("utf-8")

    start, winner, baseline = children = tracking.children(client, run_id(ran))
    assert len({each.info.start_time for each in children}) == 3
    assert [each.info.run_name.removesuffix(" (simulated)") for each in children] == [
        "candidate 0",
        "candidate 1",
        "baseline",
    ]
    assert [each.inputs.dataset_inputs[0].dataset.name for each in (winner, baseline)] == [
        "dinner val",
        "dinner test",
    ]
    before, after = (
        {tracking.sitting(trace) for trace in tracking.traces(client, each.info.run_id)}
        for each in (start, winner)
    )
    assert (len(before), len(after), after < before) == (6, 3, True)  # a sample, and failures
    note = client.get_prompt_version("dinner.host", 2).commit_message
    assert "passes 100% of 8 cases in val, with score 0.93, checker (audit) 0.84" in note
    assert "Its parent is candidate 0, which passes 25%" in note
    assert 'It was proposed to mend "p' in note


def test_a_calibration_shows_its_kappa(tracked):
    ran = tracked("task=calibrate", "judge=rating", "mlflow.traces=0")

    data = ran.mlflow().get_run(run_id(ran)).data
    agreement = ran.report["calibration"]["judges"]["rating"]
    figures = [data.metrics[f"calibration/rating/kappa{end}"] for end in ("", "_low", "_high")]
    assert figures == [agreement["kappa"], *agreement["interval"]]
    assert data.tags["evalkit.calibration.rating"] == agreement["finding"]
    assert data.tags["mlflow.note.content"].startswith("**rating** ")


def test_copies_count_once_and_stubbed_calls_are_counted(evalkit, server, store):
    server.brain = lambda asked: asked.text if asked.tool_result else Call("find")
    cases = [own.case("a", "Yes", "yes"), own.case("b", "yes!", "yes"), own.case("c", "No", "yes")]
    agent = "def find(): ...\nroot_agent = llm('root', tools=[find])"
    files = {"exam.evalset.json": own.evalset(*cases), "stubs.json": {"find": {"returns": 1}}}
    own.write(evalkit.folder, files | {"bot/agent.py": own.source(agent)})
    exam = ("world=evalset", "world.path=exam.evalset.json", "agent.path=bot", "judge=comparator")

    ran = evalkit(*exam, "tools.stubs=stubs.json", f"runs_dir={store}", mlflow=True)

    run = ran.mlflow().get_run(run_id(ran))
    assert (ran.report["folded"], run.data.metrics["pass_rate"]) == (1, ran.report["pass_rate"])
    assert run.data.metrics["stubbed_calls/stub"] == 3
    assert run.data.metrics["latency/attempt/median"] > 0
    source = json.loads(run.inputs.dataset_inputs[0].dataset.source)
    assert source == {"uri": str(evalkit.folder / "exam.evalset.json")}


def test_an_instruction_too_long_for_the_registry_is_named_and_costs_nothing_else(tracked):
    Path("long.txt").write_text("Be kind. " * 12_000)

    ran = tracked("cases=p1", "instruction=long.txt")

    run = ran.mlflow().get_run(run_id(ran))
    assert (run.info.status, run.data.metrics["pass_rate"]) == ("FINISHED", ran.report["pass_rate"])
    assert run.data.tags["evalkit.skipped"].startswith("MLflow lacks the prompt of host: it has 1")
    assert "MLflow lacks the prompt of host" in ran.out
    assert "task=sync" not in ran.out
    [trace] = tracking.traces(ran.mlflow(), run_id(ran))
    assert len(trace.to_json()) < 40_000


def test_a_sync_keeps_what_people_wrote_and_completes_a_trace_that_was_cut_short(tracked, store):
    ran = tracked("cases=p1")
    client = ran.mlflow()
    [whole] = tracking.traces(client, run_id(ran))
    client.set_tag(run_id(ran), "mlflow.note.content", "Mine.")
    with closing(sqlite3.connect(store / "mlflow.db")) as database, database:
        own_id = [whole.info.trace_id]
        database.execute("DELETE FROM spans WHERE trace_id = ?", own_id)
        database.execute(
            "DELETE FROM trace_tags WHERE request_id = ? AND key GLOB '*spans*'", own_id
        )

    assert tracked("task=sync", f"run={ran.folder}").code == 0

    assert client.get_run(run_id(ran)).data.tags["mlflow.note.content"] == "Mine."
    [again] = tracking.traces(client, run_id(ran))
    assert (len(again.data.spans), again.info.assessments) == (2, whole.info.assessments)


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
    from evalkit.mlflow.store import Store

    def interrupt(*given, **named):
        raise KeyboardInterrupt

    uri = f"sqlite:///{tmp_path}/mlflow.db"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("alembic.op.create_index", interrupt)
        Store(uri, tmp_path)

    assert not (tmp_path / "mlflow.db").exists()
    assert Store(uri, tmp_path).experiment("evalkit") == "1"
