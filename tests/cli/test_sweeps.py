import subprocess
from xml.etree import ElementTree

import pytest

from evalkit.cli.command import command
from mlflow import MlflowClient


def test_every_job_runs_and_the_worst_exit_code_wins(evalkit, tmp_path):
    ran = evalkit(
        "-m",
        "cases=p1",
        "fail_under=1",
        "instruction=draft,nowhere,careful",
        "report.junit=all.xml",
    )

    assert ran.code == 2
    assert [job["exit_code"] for job in ran.report["jobs"]] == [1, 2, 0]
    assert ran.report["model"]["simulated"] is True
    assert ran.report["counts"] == {"passed": 1, "failed": 1, "error": 0, "skipped": 0}
    assert ran.report["model"]["calls"] == 2
    table = ran.out.rpartition("pass rate")[2]
    assert all(f"instruction={name}" in table for name in ("draft", "nowhere", "careful"))
    suites = ElementTree.parse(tmp_path / "all.xml").getroot()
    assert [(each.get("failures"), each.get("errors")) for each in suites] == [
        ("1", "0"),
        ("0", "1"),
        ("0", "0"),
    ]


def test_jobs_can_have_reports_of_their_own(evalkit, tmp_path):
    evalkit("-m", "cases=p1,p2", "report.junit=${cases}.xml")

    assert sorted(path.name for path in tmp_path.glob("*.xml")) == ["p1.xml", "p2.xml"]


def test_each_agent_gets_the_key_of_its_own_dotenv(evalkit, server, tmp_path, monkeypatch):
    monkeypatch.delenv("GOOGLE_API_KEY")
    monkeypatch.delenv("ADK_DISABLE_LOAD_DOTENV")
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / ".env").write_text(f"GOOGLE_API_KEY={name}-key-1")
        (tmp_path / name / "agent.py").write_text(
            "from google.adk.agents import LlmAgent\n"
            "root_agent = LlmAgent(name='host', model='gemini-2.5-flash')"
        )

    evalkit("-m", "world=dinner", "cases=p1", "agent.path=first,second")

    assert [r.headers["x-goog-api-key"] for r in server.requests] == ["first-key-1", "second-key-1"]


def test_the_jobs_of_a_sweep_share_a_writer_that_ends_with_it(evalkit, tmp_path, monkeypatch):
    started, popen = [], subprocess.Popen.__init__

    def note(process, arguments, **options):
        popen(process, arguments, **options)
        if "evalkit.mlflow.writer" in arguments:
            started.append(process)

    monkeypatch.setattr(subprocess.Popen, "__init__", note)
    monkeypatch.chdir(tmp_path)

    code = command(["-m", "world=dinner", "cases=p1,p2,p3", f"runs_dir={tmp_path}/runs"])

    assert code == 0
    assert [each.poll() is None for each in started] == [False, False]  # the sweep's, the jobs'
    client = MlflowClient(f"sqlite:///{tmp_path}/runs/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("evalkit").experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 4


@pytest.mark.slow
def test_two_sweeps_started_at_once_on_an_empty_folder_both_land(evalkit, tmp_path):
    shared = ("-m", "cases=p1", "judge=checker,rating", "cache=true")
    sweeps = [
        evalkit.spawn(*shared, mlflow=True),
        evalkit.spawn(*shared, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", mlflow=True),
    ]

    for ran in map(evalkit.wait, sweeps):
        assert ran.code == 0
        assert "not updated" not in ran.out
        assert "Warning" not in ran.out

    client = MlflowClient(f"sqlite:///{tmp_path}/runs/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("evalkit").experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 6
    sweep_ids = [run.info.run_id for run in runs if run.data.tags["evalkit.task"] == "sweep"]
    parents = [run.data.tags.get("mlflow.parentRunId") for run in runs]
    assert sorted(filter(None, parents)) == sorted(sweep_ids * 2)
