"""A team's set-up, for real: Ray nodes that share no files, and an MLflow server on PostgreSQL."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from evalkit.store.folder import RunFolder
from support.programs import need

# A network with nothing but loopback, whatever a later Ray may look up. With a process namespace
# too, every server ends when the script does.
SEALED = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]

pytestmark = [pytest.mark.cluster, pytest.mark.slow, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """What came of several commands on one cluster."""
    need(find_spec("ray") and find_spec("psycopg2"), "Ray is missing: run `make cluster-setup`")
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    need(postgres and shutil.which("ip"), "Debian's postgresql and iproute2 are missing")
    sealable = shutil.which("unshare") and subprocess.run([*SEALED, "true"]).returncode == 0
    need(sealable, "a network namespace needs root")

    folder = tmp_path_factory.mktemp("cluster")
    done = subprocess.run(
        [*SEALED, sys.executable, Path(__file__).with_name("team.py"), postgres[-1]],
        cwd=folder,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
    )

    assert done.returncode == 0
    return json.loads((folder / "seen.json").read_text()) | {"project": folder / "project"}


def cases_asked(sweep, job):
    return [(each["case"], each["node"]) for each in sweep["asked"] if each["job"] == job]


def test_nothing_looks_beyond_loopback(seen):
    assert (seen["interfaces"], seen["outside"]) == (["lo"], "")


def test_both_nodes_run_the_users_agent_without_the_drivers_files_or_its_dotenv(seen):
    places = {(each["node"], each["sees"]) for each in seen["apart"]["asked"]}
    assert places == {("a", "False"), ("b", "False")}
    assert (seen["apart"]["code"], seen["apart"]["report"]["counts"]["passed"]) == (0, 12)


def test_every_jobs_folder_reports_and_cache_reach_the_driver(seen):
    project, jobs = seen["project"], seen["apart"]["report"]["jobs"]
    assert len(jobs) == 3
    for job in jobs:
        folder = Path(job["run_dir"])
        report = json.loads((folder / "report.json").read_bytes())
        assert folder.parent == project / "runs" and (folder / "report.html").exists()
        assert (report["run_dir"], report["counts"]["passed"]) == (str(folder), 4)
        config = RunFolder(folder).manifest.config
        assert config["tools"]["stubs"] == str(project / "evals/tools.yaml")
    assert len(list(project.glob("*.txt.xml"))) == 3
    assert len(list(project.glob("runs/cache/??/*.json"))) >= 2 * (4 + 4 + 2)


@pytest.mark.parametrize("sweep", ["apart", "direct"])
def test_mlflow_has_each_job_once_and_whole(seen, sweep):
    """Workers feed a server themselves. The driver uploads a retried job, and to a database."""
    children, jobs = seen[sweep]["mlflow"], seen[sweep]["report"]["jobs"]
    assert jobs and set(children) == {job["run_id"] for job in jobs}
    # Ray may give the third job to the dead node before it notices, and then retries that too.
    assert seen[sweep]["out"].count("Uploaded") in (1, 2)
    for child in children.values():
        assert {"run/run.json", "run/results.jsonl"} <= set(child["folder"])
        figures = [child[name] for name in ("status", "passed", "traces", "scores")]
        assert figures == ["FINISHED", 4, 4, 4]


def test_a_worker_replays_the_drivers_cache_and_plans_a_dry_run(seen):
    usage = seen["direct"]["report"]["model"]
    assert (usage["calls"], usage["reused"]) == (0, 8)
    assert (seen["planned"]["code"], seen["planned"]["report"]["plan"]["attempts"]) == (0, 4)


def test_a_killed_node_loses_no_finished_attempt_and_the_other_goes_on(seen):
    dead = seen["killed"]
    [other] = {"a", "b"} - {dead}
    assert cases_asked(seen["apart"], "cut") == [
        *(("one", dead), ("two", dead), ("three", dead)),
        *(("three", other), ("four", other)),
    ]


def test_a_workers_run_resumes_on_the_driver(seen):
    resumed = seen["resumed"]
    assert (resumed["code"], resumed["asked"], resumed["report"]["counts"]["passed"]) == (0, [], 4)


def test_a_job_that_kills_every_worker_keeps_its_attempts_and_spares_the_others(seen):
    sweep = seen["beside"]
    fatal, plain = sweep["report"]["jobs"]
    assert (sweep["code"], fatal["exit_code"], fatal["passed"], plain["passed"]) == (3, 3, 2, 4)
    assert f"resume=runs/{Path(fatal['run_dir']).name}" in fatal["stopped"]
    assert cases_asked(sweep, "fatal") == [("one", "head"), ("two", "head")]
    assert {each["sees"] for each in sweep["asked"]} == {"True"}
    assert [sweep["mlflow"][job["run_id"]]["status"] for job in (fatal, plain)] == [
        "KILLED",
        "FINISHED",
    ]
