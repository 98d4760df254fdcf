"""ADK's real commands, each in a process of its own."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from support.ports import free_port

# Starting `adk eval` takes many seconds, so one process runs the command several times.
_SEVERAL = """
import json, sys
from google.adk.cli.cli_tools_click import main
codes = []
for arguments in json.loads(sys.argv[1]):
    for name in [name for name in sys.modules if name.partition(".")[0] == "agent"]:
        del sys.modules[name]
    try:
        main(["eval", *arguments])
    except SystemExit as end:
        codes.append(end.code)
print(json.dumps(codes))
"""


def adk_eval(*commands):
    """Runs `adk eval` with each list of arguments. Gives the exit codes and all that was shown."""
    line = [sys.executable, "-c", _SEVERAL, json.dumps(commands, default=str)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=600, **_apart())
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1]), done.stdout + done.stderr


def eval_history(agent_folder):
    """The results that ADK has saved for an agent, oldest first, each by the ids of its cases."""
    files = (agent_folder / ".adk" / "eval_history").glob("*.json")
    saved = [json.loads(path.read_text("utf-8")) for path in files]
    return [
        {case["eval_id"]: case for case in result["eval_case_results"]}
        for result in sorted(saved, key=lambda each: each["creation_timestamp"])
    ]


def scores(case):
    """A saved case's score by metric, without those that ADK adds for information."""
    metrics = case["overall_eval_metric_results"]
    return {m["metric_name"]: m.get("score") for m in metrics if m["eval_status"] in (1, 2)}


@contextmanager
def adk_server(command, folder, log):
    """`adk web` or `adk api_server` on a free loopback port. It yields the URL."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    line = [sys.executable, "-m", "google.adk.cli", command, f"--port={port}", "--no-reload"]
    with log.open("w") as output:
        server = subprocess.Popen([*line, str(folder)], stdout=output, stderr=output, **_apart())
    try:
        deadline = time.monotonic() + 240
        while not _answers(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield url
    finally:
        server.kill()
        server.wait()


def _apart():
    """ADK keeps a developer's consent to its telemetry at home, and asks for it on a terminal."""
    return {"env": os.environ | {"HOME": str(Path.cwd())}, "stdin": subprocess.DEVNULL}


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
