"""Times 200 cases against `adk api_server`: evalkit, and a bare HTTP client with the same turns.

    python benchmarks/speed/remote.py [--rounds 5] [--latency 0.5] [--concurrency 64] [OVERRIDE ...]

Start-up is left out: evalkit's time runs from the start of its exam to the end.
It exits 1 if the ratio of the medians misses the target.
"""

import argparse
import asyncio
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import httpx
import psutil
from run import BIN, EVALSET, HERE, calls_made, serving, timed, write_evalset

from evalkit._util.quiet import OFFLINE

CASES, TARGET = 200, 1.15


@contextmanager
def serving_agent(folder: Path, model_url: str) -> Iterator[tuple[str, psutil.Process]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url, line = f"http://127.0.0.1:{port}", [BIN / "adk", "api_server", f"--port={port}"]
    # Its default store, SQLite, refuses requests at this concurrency on a busy machine.
    line += ["--session_service_uri=memory://"]
    variables = {"GOOGLE_API_KEY": "benchmark-key-0", "GOOGLE_GEMINI_BASE_URL": model_url}
    variables |= {"NO_GCE_CHECK": "true", "HOME": str(folder), **OFFLINE}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with psutil.Popen(
        [*line, "--no-reload", folder], env=os.environ | variables, **quiet
    ) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.HTTPError):
                    httpx.get(f"{url}/list-apps")
                    break
                time.sleep(0.2)
            yield url, server
        finally:
            server.kill()


async def time_bare_client(url: str, concurrency: int) -> float:
    """It opens a session and sends the turn. Unlike evalkit, it reads no state and removes none."""
    waiting = iter(range(CASES))

    async def work(client: httpx.AsyncClient) -> None:
        for n in waiting:
            opened = await client.post(f"/apps/orders/users/u{n}/sessions", json={})
            assert opened.is_success, opened.text
            session = opened.json()
            message = {"role": "user", "parts": [{"text": f"Where is order {n}?"}]}
            names = {"appName": "orders", "userId": f"u{n}", "sessionId": session["id"]}
            reply = await client.post("/run_sse", json=names | {"newMessage": message})
            assert "has shipped" in reply.text, reply.text

    pool = httpx.Limits(max_connections=None, keepalive_expiry=2)
    async with httpx.AsyncClient(base_url=url, timeout=120, limits=pool) as client:
        started = time.perf_counter()
        await asyncio.gather(*(work(client) for _ in range(concurrency)))
        return time.perf_counter() - started


def time_evalkit(url: str, folder: Path, concurrency: int, overrides: list[str]) -> float:
    command = [BIN / "evalkit", "world=evalset", f"world.path={EVALSET}", f"agent.url={url}"]
    command += ["agent.app=orders", "tools.live=all", f"concurrency={concurrency}"]
    timed([*command, "judge=criteria", *overrides], folder)
    results = max(folder.glob("runs/*/results.jsonl"))
    lines = list(map(json.loads, results.read_text("utf-8").splitlines()))
    at = {
        e["type"]: datetime.fromisoformat(e["at"]) for e in lines if e["type"] in ("start", "end")
    }
    return (at["end"] - at["start"]).total_seconds()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--latency", type=float, default=0.5, help="of the model, in seconds")
    parser.add_argument("--concurrency", type=int, default=64)
    parser.add_argument("overrides", nargs="*", help="for evalkit, such as mlflow.enabled=false")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary, serving(asked.latency) as model_url:
        folder = Path(temporary)
        shutil.copytree(HERE / "orders", folder / "orders")
        write_evalset(folder, CASES)
        with serving_agent(folder, model_url) as (url, server):
            tools = {
                "bare client": lambda: asyncio.run(time_bare_client(url, asked.concurrency)),
                "evalkit": lambda: time_evalkit(url, folder, asked.concurrency, asked.overrides),
            }
            seconds: dict[str, list[float]] = {name: [] for name in tools}
            for number in range(asked.rounds + 1):
                for name, measure in tools.items():
                    before, took = sum(server.cpu_times()[:2]), measure()
                    assert calls_made(model_url) == 2 * CASES
                    if number:  # the first round loads the agent, and makes MLflow's store
                        seconds[name].append(took)
                        used = sum(server.cpu_times()[:2]) - before
                        print(f"{name}: {took:.2f} s, with {used:.2f} s of the server's CPU")
    ratio = statistics.median(seconds["evalkit"]) / statistics.median(seconds["bare client"])
    print(f"evalkit takes {ratio:.2f} times as long as the bare client. The target is {TARGET}.")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
