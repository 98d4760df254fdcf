"""Times evalkit, `adk eval`, Inspect AI and a bare ADK Runner on one exam, as whole processes.

    python benchmarks/speed/run.py [ROW ...] [--only TOOL ...]

It prints a Markdown table and each target, and exits 1 if one is missed.
"""

import argparse
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from evalkit._util.quiet import OFFLINE

HERE = Path(__file__).parent
BIN = Path(sys.executable).parent
INSPECT = HERE.parents[1] / ".tools/inspect"
EVALSET = "orders/orders.evalset.json"
STUBBED = "orders/stubbed.evalset.json"

PEERS = ("adk eval", "Inspect")
COMMANDS = {
    "evalkit": [
        *(BIN / "evalkit", "world=evalset", f"world.path={EVALSET}", "agent.path=orders"),
        "tools.live=all",
    ],
    "stubbed": [
        *(BIN / "evalkit", "world=evalset", f"world.path={STUBBED}", "agent.path=orders"),
        "tools.live=[]",
    ],
    "threads": [
        *(BIN / "evalkit", "world=evalset", f"world.path={EVALSET}", "agent.path=orders"),
        *("tools.live=all", "tools.threads=64"),
    ],
    "adk eval": [BIN / "adk", "eval", "orders", EVALSET],
    "adk eval x32": [BIN / "adk", "eval", "orders", EVALSET, "--parallelism=32"],
    "Inspect": [
        *(INSPECT / "bin/inspect", "eval", "inspect_task.py", "--display=none"),
        *("--model=google/gemini-2.5-flash", "-T", f"evalset={EVALSET}"),
    ],
    "floor": [sys.executable, "floor.py", EVALSET],
}


@dataclass(frozen=True)
class Row:
    cases: int
    latency: float
    tools: tuple[str, ...]
    rounds: int = 1
    tool_seconds: float = 0
    """For which the agent's tool blocks."""


ROWS = {
    "8": Row(8, 0, ("evalkit", *PEERS, "floor"), rounds=5),
    "200": Row(200, 0.5, ("evalkit", *PEERS, "adk eval x32", "floor")),
    "2000": Row(2000, 0, ("evalkit", *PEERS, "floor")),
    "20000": Row(20000, 0, ("evalkit",)),
    "stubs": Row(2000, 0, ("stubbed", "evalkit"), rounds=3),
    "blocking": Row(200, 0, ("threads", *PEERS), tool_seconds=0.5),
}

# A row, a measure of its first tool over the least of these others, and the most that it may be.
# `own_megabytes` is set against all that another tool takes.
TARGETS = [
    ("8", "seconds", [("8", "adk eval")], 0.5),
    ("8", "seconds", [("8", "Inspect")], 1),
    ("200", "seconds", [("200", tool) for tool in (*PEERS, "adk eval x32")], 0.7),
    ("2000", "seconds", [("2000", tool) for tool in PEERS], 1),
    ("2000", "seconds", [("2000", "floor")], 1.1),
    ("2000", "own_megabytes", [("2000", "Inspect")], 1),
    ("20000", "seconds", [("2000", "evalkit")], 11),
    ("20000", "megabytes", [("2000", "evalkit")], 1.3),
    ("stubs", "seconds", [("stubs", "evalkit")], 1.1),
    ("blocking", "seconds", [("blocking", "adk eval")], 0.25),
    ("blocking", "seconds", [("blocking", "Inspect")], 1),
]

MOST_MEGABYTES = {"2000": 600}
"""For all of evalkit's processes, by row."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    own_megabytes: float
    """Of the first process alone: for evalkit, the exam without the MLflow writer."""


def write_evalset(folder: Path, cases: int) -> None:
    def case(n: int) -> dict[str, object]:
        turn = {
            "user_content": {"role": "user", "parts": [{"text": f"Where is order {n}?"}]},
            "final_response": {"parts": [{"text": f"Order {n} has shipped and arrives Tuesday."}]},
            "intermediate_data": {
                "tool_uses": [{"name": "order_status", "args": {"order_id": str(n)}}]
            },
        }
        return {"eval_id": f"order_{n}", "conversation": [turn]}

    evalset = {"eval_set_id": "orders", "eval_cases": [case(n) for n in range(cases)]}
    (folder / EVALSET).write_text(json.dumps(evalset))

    def stubbed(n: int) -> dict[str, object]:
        result = {"order_id": str(n), "status": "shipped"}
        stub = {"when": {"order_id": str(n)}, "returns": result}
        return case(n) | {"evalkit": {"tools": {"order_status": stub}}}

    evalset = {"eval_set_id": "orders", "eval_cases": [stubbed(n) for n in range(cases)]}
    (folder / STUBBED).write_text(json.dumps(evalset))


@contextmanager
def serving(latency: float, *more: object) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    line = [sys.executable, HERE / "server.py", port, latency, *more]
    with subprocess.Popen(list(map(str, line))) as server:
        try:
            while server.poll() is None:
                with suppress(OSError):
                    calls_made(f"http://127.0.0.1:{port}")
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def calls_made(url: str) -> int:
    with urllib.request.urlopen(f"{url}/calls") as reply:
        return int(reply.read())


def timed(command: list[object], folder: Path, url: str = "", code: int = 0) -> Cost:
    """Wall time, and the peaks of resident memory: with the process's children, and without."""
    environment = (
        os.environ | OFFLINE | {"GOOGLE_API_KEY": "benchmark-key-0", "NO_GCE_CHECK": "true"}
    )
    environment |= {"GOOGLE_GEMINI_BASE_URL": url, "GOOGLE_BASE_URL": url}
    environment.pop("MLFLOW_TRACKING_URI", None)
    log, peak, own_peak, started = folder / "output.txt", 0, 0, time.perf_counter()
    with log.open("w") as output:
        line = list(map(str, command))
        process = psutil.Popen(line, cwd=folder, env=environment, stdout=output, stderr=output)
        while process.returncode is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                sizes = [each.memory_info().rss for each in family]
                peak, own_peak = max(peak, sum(sizes)), max(own_peak, sizes[0])
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
    seconds = time.perf_counter() - started
    if process.returncode != code or "MLflow was not updated" in log.read_text():
        sys.exit(f"{' '.join(line)} failed:\n{log.read_text()[-3000:]}")
    return Cost(seconds, peak / 1e6, own_peak / 1e6)


def measure(row: Row, tools: list[str], folder: Path) -> dict[str, Cost]:
    write_evalset(folder, row.cases)
    os.environ["TOOL_SECONDS"] = str(row.tool_seconds)
    costs: dict[str, list[Cost]] = {tool: [] for tool in tools}
    with serving(row.latency) as url:
        for _ in range(row.rounds):
            for tool in tools:
                costs[tool].append(timed(COMMANDS[tool], folder, url))
                if (calls := calls_made(url)) != 2 * row.cases:
                    sys.exit(f"{tool} made {calls} calls for {row.cases} cases.")
    return {
        tool: Cost(
            statistics.median(each.seconds for each in found),
            max(each.megabytes for each in found),
            max(each.own_megabytes for each in found),
        )
        for tool, found in costs.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    asked = parser.parse_args()
    if "Inspect" in asked.only and not (INSPECT / "bin/inspect").exists():
        subprocess.run(["uv", "venv", "--clear", "--python", sys.executable, INSPECT], check=True)
        install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", INSPECT]
        subprocess.run([*install, "inspect-ai", "google-genai"], check=True)

    costs: dict[tuple[str, str], Cost] = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(HERE, Path(scratch) / "work"))
        # Untimed: fills the disk cache, and makes the MLflow database.
        warm = [tool for tool in ROWS["8"].tools if tool in asked.only]
        measure(Row(8, 0, ()), warm, folder)
        print("| Cases | Latency | Tool | Seconds | Peak MB | First process |")
        print("|---" * 6 + "|")
        for name in asked.rows:
            row = ROWS[name]
            for tool, cost in measure(
                row, [t for t in row.tools if t in asked.only], folder
            ).items():
                costs[name, tool] = cost
                figures = f"{cost.seconds:.1f} | {cost.megabytes:.0f} | {cost.own_megabytes:.0f}"
                blocks = f", tool {row.tool_seconds} s" if row.tool_seconds else ""
                print(f"| {row.cases} | {row.latency} s{blocks} | {tool} | {figures} |", flush=True)
        for option, code in (("--help", 0), ("wrold=dinner", 2)):
            times = [timed([BIN / "evalkit", option], folder, code=code).seconds for _ in range(5)]
            print(f"| | | evalkit {option} | {statistics.median(times):.1f} | | |")

    missed = False
    for name, what, others, most in TARGETS:
        own = (name, ROWS[name].tools[0])
        if all(key in costs for key in [own, *others]):
            theirs = what.removeprefix("own_")
            best = min(others, key=lambda key: getattr(costs[key], theirs))
            ratio = getattr(costs[own], what) / getattr(costs[best], theirs)
            missed |= ratio > most
            verdict = "holds" if ratio <= most else "MISSED"
            against = f"{best[1]} on {best[0]} (at most {most})"
            print(f"Row {name}, {what}: {ratio:.2f} x {against}: {verdict}")
    for name, most in MOST_MEGABYTES.items():
        if found := costs.get((name, "evalkit")):
            missed |= found.megabytes > most
            verdict = "holds" if found.megabytes <= most else "MISSED"
            print(f"Row {name}, megabytes: {found.megabytes:.0f} (at most {most}): {verdict}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
