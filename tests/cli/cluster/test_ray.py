"""A team's set-up, for real: a Ray cluster, and an MLflow server on PostgreSQL."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.programs import need

# Ray looks up outside addresses, so it gets a network with nothing but loopback. With a process
# namespace too, every server ends when the script does.
SEALED = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.mark.cluster
@pytest.mark.slow
def test_a_four_job_sweep_on_ray_lands_whole_in_the_tracking_server(tmp_path):
    need(find_spec("ray") and find_spec("psycopg2"), "Ray is missing: run `make cluster-setup`")
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    need(postgres and shutil.which("ip"), "Debian's postgresql and iproute2 are missing")
    sealable = shutil.which("unshare") and subprocess.run([*SEALED, "true"]).returncode == 0
    need(sealable, "a network namespace needs root")

    done = subprocess.run(
        [*SEALED, sys.executable, Path(__file__).with_name("team.py"), postgres[-1]],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=600,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert seen["interfaces"] == ["lo"]
    assert seen["ray_tasks_ran"]
    assert seen["parent"] == "FINISHED"
    assert sorted(seen["children"]) == [
        ["FINISHED", passed, 8, 8, ["report.html", "run", "scores.json"]] for passed in (1, 2, 8, 8)
    ]
