"""Run by test_ray.py inside its namespaces. Leaves what the server holds in seen.json."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SERVER = "http://127.0.0.1:5000"


def run(*line, **options):
    subprocess.run(list(map(str, line)), check=True, **options)


def wait_for(port):
    for _ in range(1200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    sys.exit(f"Nothing listens on port {port}.")


def start_servers(postgres, scratch):
    data = scratch / "postgres"
    data.mkdir()
    shutil.chown(data, "postgres")
    owner = {"user": "postgres", "cwd": data}
    run(postgres / "initdb", "--auth=trust", "--no-sync", data, **owner)
    options = f"-h 127.0.0.1 -k {data} -F"
    run(postgres / "pg_ctl", "start", "-D", data, "-l", data / "log", "-o", options, **owner)
    database = "postgresql+psycopg2://postgres@127.0.0.1/postgres"
    subprocess.Popen(
        [
            "mlflow",
            "server",
            "--workers=1",
            f"--backend-store-uri={database}",
            f"--artifacts-destination={scratch}/artifacts",
        ]
    )
    run(
        *("ray", "start", "--head", "--node-ip-address=127.0.0.1", "--port=6379", "--num-cpus=2"),
        *("--disable-usage-stats", "--include-dashboard=false", f"--temp-dir={scratch}/ray"),
        "--object-store-memory=100000000",
    )
    wait_for(5000)


def look(report, scratch):
    from mlflow import MlflowClient

    sys.path.append(str(Path(__file__).parents[2]))
    from support import tracking

    client = MlflowClient(SERVER)
    parent = client.get_run(report["mlflow"]["run_id"]).info
    children = client.search_runs(
        [parent.experiment_id], f"tags.`mlflow.parentRunId` = '{parent.run_id}'"
    )
    worker_logs = (scratch / "ray").glob("session_latest/logs/worker-*.out")
    return {
        "interfaces": [name for _, name in socket.if_nameindex()],
        "ray_tasks_ran": any("Pass rate" in path.read_text() for path in worker_logs),
        "parent": parent.status,
        "children": [
            [
                child.info.status,
                child.data.metrics["passed"],
                sum(bool(t.data.spans) for t in tracking.traces(client, child.info.run_id)),
                len(tracking.table(client, child.info.run_id)),
                sorted(each.path for each in client.list_artifacts(child.info.run_id)),
            ]
            for child in children
        ],
    }


def main():
    run("ip", "link", "set", "lo", "up")
    os.environ.update(
        MLFLOW_TRACKING_URI=SERVER,
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # takes loopback as its address, with no probing
    )
    # A short path, for the sockets, that the database's user can enter.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        start_servers(Path(sys.argv[1]), scratch)
        run(
            *(
                "evalkit",
                "-m",
                "judge=checker,rating",
                "instruction=draft,careful",
                "report.json=sweep.json",
            ),
            *("hydra/launcher=ray", "hydra.launcher.ray.init.address=127.0.0.1:6379"),
        )
        seen = look(json.loads(Path("sweep.json").read_text()), scratch)
        Path("seen.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    main()
