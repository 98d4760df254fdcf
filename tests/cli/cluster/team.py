"""Run by test_ray.py inside its namespaces. Leaves what it saw in seen.json."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2]))

from support import own, tracking
from support.server import Call, Hang, ModelServer

SERVER = "http://127.0.0.1:5000"
DATABASE = "postgresql+psycopg2://postgres@127.0.0.1/postgres"
ON_RAY = ("hydra/launcher=ray", "hydra.launcher.ray.init.address=127.0.0.1:6379")
CASES = ("one", "two", "three", "four")

PROJECT = {
    "evalkit.yaml": {
        "world": {"kind": "evalset", "path": "evals/cases.csv"},
        "agent": {"path": "shop"},
        "judge": {"checker": {"function": "checks.py:is_stubbed"}},
        "tools": {"live": [], "stubs": "evals/tools.yaml"},
        "concurrency": 1,
    },
    "evals/cases.csv": "id,prompt\n" + "".join(f"{name},{name}\n" for name in CASES),
    "evals/tools.yaml": "refund: {returns: {status: stubbed}}",
    "checks.py": "def is_stubbed(case, transcript): return 'stubbed' in transcript.response",
    "shop/agent.py": own.source("""
        import os, pathlib

        def refund(order: str) -> dict:
            raise SystemExit("The real tool ran.")

        def tell_place(callback_context, llm_request):
            seen = pathlib.Path(os.environ["PROJECT"]).exists() or pathlib.Path(".env").exists()
            llm_request.append_instructions([f"node={os.environ['NODE']} sees={seen}"])
            if "fatal" in llm_request.config.system_instruction:
                if llm_request.contents[0].parts[0].text == "three":
                    os._exit(1)

        root_agent = llm("root", tools=[refund], before_model_callback=tell_place)
    """),
    ".env": "PRIVATE=1",
    **{f"{name}.txt": f"[{name}]" for name in ("plain", "brief", "cut", "fatal")},
}

# Python refuses, and notes, any address beyond loopback before a packet could be meant for it.
GUARD = """
import os, sys

def guard(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        address = args[0] if event == "socket.getaddrinfo" else args[1]
        host = address[0] if isinstance(address, tuple) else address
        is_file = event != "socket.getaddrinfo" and not isinstance(address, tuple)
        if not is_file and host not in (None, "127.0.0.1", "::1", "localhost"):
            with open(os.environ["OUTSIDE"], "a") as log:
                print(event, host, sys.argv[0], file=log)
            raise PermissionError(f"{host} is not loopback")

sys.addaudithook(guard)
# As if Ray were installed without its dashboard, whose agents start too slowly on a busy machine.
sys.modules["ray.dashboard.optional_deps"] = None
"""


def run(*line, **options):
    subprocess.run(list(map(str, line)), check=True, **options)


def wait_for(port):
    for _ in range(1200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.25)
    sys.exit(f"Nothing listens on port {port}.")


def keep_ray_at_home(scratch):
    # Even with its statistics off, Ray asks the clouds' metadata servers unless it finds this file.
    own.write(scratch, {"ray_bootstrap_config.yaml": "{}", "guard/sitecustomize.py": GUARD})
    (scratch / "outside").touch()
    os.environ.update(
        HOME=str(scratch),
        OUTSIDE=str(scratch / "outside"),
        PYTHONPATH=os.pathsep.join(filter(None, [f"{scratch}/guard", os.getenv("PYTHONPATH")])),
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="",  # or it would report that it reports nothing
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # takes loopback as its address, with no probing
        RAY_worker_register_timeout_seconds="300",
        RAY_agent_register_timeout_ms="300000",
    )


def start_mlflow(postgres, scratch):
    data = scratch / "postgres"
    data.mkdir()
    shutil.chown(data, "postgres")
    owner = {"user": "postgres", "cwd": data}
    run(postgres / "initdb", "--auth=trust", "--no-sync", data, **owner)
    options = f"-h 127.0.0.1 -k {data} -F"
    run(postgres / "pg_ctl", "start", "-D", data, "-l", data / "log", "-o", options, **owner)
    subprocess.Popen(
        [
            *("mlflow", "server", "--workers=1", f"--artifacts-destination={scratch}/artifacts"),
            f"--backend-store-uri={DATABASE}",
        ],
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        cwd=scratch,
    )
    wait_for(5000)


def start_head(scratch):
    """It has no CPU, so it takes only the jobs that ask for it."""
    run(
        *("ray", "start", "--head", "--node-ip-address=127.0.0.1", "--port=6379", "--num-cpus=0"),
        *("--disable-usage-stats", "--include-dashboard=false", f"--temp-dir={scratch}/ray"),
        *("--object-store-memory=100000000", '--resources={"head": 1}'),
        *("--no-monitor", "--include-log-monitor=false"),
        env=os.environ | {"NODE": "head"},
        cwd=scratch,
    )


def start_node(name, hidden):
    apart = ("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
    node = subprocess.Popen(
        [*apart, sys.executable, Path(__file__).with_name("node.py"), hidden, name],
        stdout=subprocess.PIPE,
        start_new_session=True,
        cwd="/",
    )
    assert b"ready\n" in iter(node.stdout.readline, b""), f"The node {name} did not start."
    return node


class Model:
    """Kills the node of the job `cut`, disk and all, as it begins its third case."""

    def __init__(self):
        self.nodes, self.asked, self.killed = {}, [], None

    def __call__(self, request):
        if request.tool_result:
            return f"It is {request.tool_result['response']['status']}."
        place = dict(word.split("=") for word in request.system.split() if "=" in word)
        job = own.speaker(request)
        self.asked.append({"job": job, "case": request.text, **place})
        if (job, request.text) == ("cut", "three") and not self.killed:
            self.killed = place["node"]
            self.nodes[self.killed].kill()
            return Hang()
        return Call("refund", {"order": request.text})


def evalkit(*arguments, **variables):
    line = [sys.executable, "-m", "evalkit", "report.json=out.json", *arguments]
    variables = os.environ | {"NODE": "driver"} | variables
    done = subprocess.run(line, env=variables, stdout=subprocess.PIPE, text=True)
    print(done.stdout)
    report = json.loads(Path("out.json").read_bytes())
    return {"code": done.returncode, "out": done.stdout, "report": report}


def look_in_mlflow(report):
    from mlflow import MlflowClient

    client = MlflowClient(report["mlflow"]["tracking_uri"])
    parent = client.get_run(report["mlflow"]["run_id"]).info
    children = client.search_runs(
        [parent.experiment_id], f"tags.`mlflow.parentRunId` = '{parent.run_id}'"
    )
    return {
        child.info.run_id: {
            "status": child.info.status,
            "passed": child.data.metrics["passed"],
            "traces": sum(bool(t.data.spans) for t in tracking.traces(client, child.info.run_id)),
            "scores": len(tracking.table(client, child.info.run_id)),
            "folder": sorted(each.path for each in client.list_artifacts(child.info.run_id, "run")),
        }
        for child in children
    }


def sweep_and_look(model):
    apart = evalkit(
        *("-m", *ON_RAY, "instruction=plain.txt,cut.txt,brief.txt", "cache=true"),
        "report.junit=${instruction}.xml",
    )
    apart |= {"mlflow": look_in_mlflow(apart["report"]), "asked": model.asked[:]}
    model.asked.clear()
    resumed = evalkit(f"resume={apart['report']['jobs'][1]['run_dir']}", "mlflow.enabled=false")
    resumed["asked"] = model.asked[:]
    beside = evalkit(
        *("-m", *ON_RAY, "instruction=fatal.txt,plain.txt"),
        "+hydra.launcher.ray.remote={num_cpus:0,max_retries:1,resources:{head:1}}",
    )
    beside |= {"mlflow": look_in_mlflow(beside["report"]), "asked": model.asked[:]}
    direct = evalkit(
        *("-m", *ON_RAY, "instruction=plain.txt", "cache=replay", "mlflow.experiment=direct"),
        f"+hydra.job.env_set.MLFLOW_TRACKING_URI='{DATABASE}'",
        MLFLOW_TRACKING_URI=DATABASE,
    )
    direct["mlflow"] = look_in_mlflow(direct["report"])
    planned = evalkit("-m", *ON_RAY, "instruction=plain.txt", "dry_run=true")
    return {
        "apart": apart,
        "resumed": resumed,
        "beside": beside,
        "direct": direct,
        "planned": planned,
        "killed": model.killed,
    }


@contextmanager
def keeping_logs(scratch, folder):
    """What the jobs printed is there, for whoever has to find out why a test failed."""
    try:
        yield
    finally:
        shutil.copytree(scratch / "ray/session_latest/logs", folder / "ray-logs")


def main():
    run("ip", "link", "set", "lo", "up")
    here, model = Path.cwd(), Model()
    own.write(project := here / "project", PROJECT)
    # A short path, for the sockets, that the database's user can enter.
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as name,
        ModelServer(model) as server,
        keeping_logs(Path(name), here),
    ):
        scratch = Path(name)
        scratch.chmod(0o755)
        keep_ray_at_home(scratch)
        os.environ.update(
            GOOGLE_API_KEY=server.key, GOOGLE_GEMINI_BASE_URL=server.url, PROJECT=str(project)
        )
        os.environ["MLFLOW_TRACKING_URI"] = SERVER
        start_head(scratch)
        model.nodes = {name: start_node(name, here) for name in "ab"}
        start_mlflow(Path(sys.argv[1]), scratch)
        os.chdir(project)
        seen = sweep_and_look(model)
        seen["interfaces"] = [name for _, name in socket.if_nameindex()]
        seen["outside"] = (scratch / "outside").read_text()
        (here / "seen.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    main()
