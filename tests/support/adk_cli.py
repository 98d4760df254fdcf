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


class Server:
    """A process that listens on a loopback port, from the start of a `with` block to its end."""

    def __init__(self, line, port, log, **variables):
        self.url = f"http://127.0.0.1:{port}"
        self._line, self._port, self._log, self._variables = line, port, log, variables

    def start(self):
        options = _apart()
        options["env"] |= self._variables
        with self._log.open("a") as output:
            self._process = subprocess.Popen(self._line, stdout=output, stderr=output, **options)
        return self

    def wait(self):
        deadline = time.monotonic() + 240
        while not _answers(self._port):
            is_starting = self._process.poll() is None and time.monotonic() < deadline
            assert is_starting, self._log.read_text()
            time.sleep(0.2)

    def kill(self, *_):
        self._process.kill()
        self._process.wait()

    __enter__, __exit__ = start, kill


def make_server(command, folder, log, *options, **variables):
    port = free_port()
    line = [sys.executable, "-m", "google.adk.cli", command, f"--port={port}", "--no-reload"]
    return Server([*line, *options, str(folder)], port, log, **variables)


@contextmanager
def adk_server(command, folder, log):
    """`adk web` or `adk api_server` on a free loopback port. It yields the URL."""
    with make_server(command, folder, log) as server:
        server.wait()
        yield server.url


def _apart():
    """ADK keeps a developer's consent to its telemetry at home, and asks for it on a terminal."""
    return {"env": os.environ | {"HOME": str(Path.cwd())}, "stdin": subprocess.DEVNULL}


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
