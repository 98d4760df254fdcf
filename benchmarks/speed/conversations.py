"""Whole conversations against a backend: tau-bench's retail tasks, with a scripted agent and user.

    python benchmarks/speed/conversations.py TAU_RETAIL [ROW ...] [--only TOOL ...]

TAU_RETAIL is a folder with policy.md, tools.py, db.json.gz and tasks_test.json. It prints what it
measures and each target, and exits 1 if one is missed.
"""

import argparse
import json
import os
import resource
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from run import BIN, HERE, Cost, calls_made, serving, timed

EVALSET = "retail.evalset.json"
TOOLS = ("evalkit", "floor", "service")
ROWS = ("correct", "speed", "memory", "verify")

NEED_NOTHING = {10, 12, 25, 50, 57, 65, 106}
"""The tasks that change no record and have no outputs."""


@dataclass(frozen=True)
class Bench:
    folder: Path
    tasks: list[dict[str, Any]]

    def write_evalset(self, copies: int = 1) -> None:
        cases = [
            {
                "eval_id": str(n),
                "conversation_scenario": {
                    "starting_prompt": f"Hello, this is about request {n}.",
                    "conversation_plan": task["instruction"],
                },
                "evalkit": {
                    "calls": [{"name": a["name"], "args": a["kwargs"]} for a in task["actions"]],
                    **({"assert": {"contains": task["outputs"]}} if task["outputs"] else {}),
                },
            }
            for n, task in enumerate(self.tasks * copies)
        ]
        evalset = {"eval_set_id": "retail", "eval_cases": cases}
        (self.folder / EVALSET).write_text(json.dumps(evalset))

    def run(
        self, tool: str, agent: str = "reference", repeats: int = 1, latency: float = 0, *more: str
    ) -> Cost:
        """Stops unless the tool held every conversation in full."""
        from retail.scripts import AGENTS

        scripts = [AGENTS[agent](task) for task in self.tasks]
        (self.folder / "scripts.json").write_text(json.dumps(scripts))
        with serving(latency, self.folder / "scripts.json") as url, _counting_cpu() as cpu:
            cost = timed([*_write_command(tool, repeats), *more], self.folder, url)
            calls = calls_made(url)
        due = repeats * sum(1 + isinstance(step, str) for each in scripts for step in each)
        if calls != due:
            sys.exit(f"{tool} made {calls} calls, and {due} were due.")
        figures = f"{cost.seconds:.1f} | {cpu[0]:.1f} | {cost.megabytes:.0f}"
        print(f"| {agent} | {repeats} | {latency} s | {tool} | {figures} |", flush=True)
        return cost

    def verify(self, copies: int) -> tuple[Cost, dict[int, list[str]]]:
        """With the wrong attempts that each weak case passes. Stops if a model is called."""
        self.write_evalset(copies)
        command = [*_write_exam(), "task=verify"]
        with serving(0) as url, _counting_cpu() as cpu:
            cost = timed(command, self.folder, url)
            if calls := calls_made(url):
                sys.exit(f"task=verify made {calls} calls.")
        self.write_evalset()
        figures = f"{cost.seconds:.1f} | {cpu[0]:.1f} | {cost.megabytes:.0f}"
        print(f"| none, {copies * len(self.tasks)} cases | | | verify | {figures} |", flush=True)
        report = json.loads((self.folder / "report.json").read_bytes())
        if untried := report["untried"]:
            sys.exit(f"task=verify could not try {untried[0]['what']}. {untried[0]['why']}")
        return cost, {int(case["id"]): case["passes"] for case in report["weak"]}

    def read_passed(self) -> set[int]:
        report = json.loads((self.folder / "report.json").read_bytes())
        return {int(case["id"]) for case in report["cases"] if case["status"] == "passed"}


def _write_command(tool: str, repeats: int) -> list[object]:
    if tool != "evalkit":
        return [sys.executable, "-m", f"retail.{tool}", EVALSET, repeats]
    return [*_write_exam(), "concurrency=32", f"repeats={repeats}", "fail_under=0"]


def _write_exam() -> list[object]:
    return [
        *(BIN / "evalkit", "world=evalset", f"world.path={EVALSET}", "agent.path=retail"),
        *("tools.backend=retail/backend.py:Shop", "judge=auto", "report.json=report.json"),
    ]


@contextmanager
def _counting_cpu() -> Iterator[list[float]]:
    """The seconds of the child processes that end in the block."""
    seconds = [-sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])]
    yield seconds
    seconds[0] += sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def check_verdicts(bench: Bench) -> Iterator[tuple[str, bool]]:
    from retail.scripts import AGENTS, earns_reward, follow_reference

    every = set(range(len(bench.tasks)))
    for agent, write in AGENTS.items():
        bench.run("evalkit", agent, 1, 0, "mlflow.enabled=false")
        scripts = {n: write(task) for n, task in enumerate(bench.tasks)}
        rewarded = {n for n in every if earns_reward(bench.tasks[n], scripts[n])}
        due = {
            "does nothing": NEED_NOTHING & every,
            "wrong argument": {n for n in every if scripts[n] == follow_reference(bench.tasks[n])},
        }.get(agent, every)
        passed = bench.read_passed()
        differing = sorted((passed ^ due) | (passed ^ rewarded))
        text = f"{agent}: {len(passed)} of {len(every)} pass, wrong verdicts: {differing or 'none'}"
        yield text, not differing


def check_speed(bench: Bench, tools: list[str], latency: float) -> Iterator[tuple[str, bool]]:
    seconds = {tool: bench.run(tool, "reference", 4, latency).seconds for tool in tools}
    if "evalkit" in seconds:
        yield "every attempt passes", len(bench.read_passed()) == len(bench.tasks)
    for peer, most in (("floor", 1.2), ("service", 1)):
        if {"evalkit", peer} <= seconds.keys():
            ratio = seconds["evalkit"] / seconds[peer]
            yield f"seconds: {ratio:.2f} x {peer} (at most {most})", ratio <= most


def check_memory(bench: Bench) -> Iterator[tuple[str, bool]]:
    few, many = (bench.run("evalkit", "reference", repeats) for repeats in (1, 10))
    for what in ("megabytes", "own_megabytes"):
        ratio = getattr(many, what) / getattr(few, what)
        yield f"{what}: {ratio:.2f} x at ten times the repeats (at most 1.3)", ratio <= 1.3


def check_verify(bench: Bench, copies: int) -> Iterator[tuple[str, bool]]:
    few, weak = bench.verify(1)
    due = {n: ["does_nothing"] for n in sorted(NEED_NOTHING) if n < len(bench.tasks)}
    yield f"weak cases: {weak}", weak == due
    if copies > 1:
        many, more = bench.verify(copies)
        yield f"{len(more)} weak cases in {copies} copies", len(more) == copies * len(due)
        ratio, most = many.seconds / few.seconds, 1.2 * copies
        yield (
            f"seconds: {ratio:.1f} x at {copies} times the cases (at most {most:g})",
            ratio <= most,
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tau_retail", type=Path)
    parser.add_argument("rows", nargs="*", default=ROWS, help=", ".join(ROWS))
    parser.add_argument("--only", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--tasks", type=int, help="only the first so many, for a quick look")
    parser.add_argument("--latency", type=float, default=0.5, help="of a reply in the speed row")
    parser.add_argument("--copies", type=int, default=10, help="of the cases in the verify row")
    asked = parser.parse_args()
    if unknown := set(asked.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    os.environ["TAU_RETAIL"] = str(asked.tau_retail.resolve())
    from retail.tau import read_tasks

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(HERE / "retail", folder / "retail")
        bench = Bench(folder, read_tasks()[: asked.tasks])
        bench.write_evalset()
        if set(asked.rows) - {"correct", "verify"}:  # untimed: makes the MLflow database
            timed([BIN / "evalkit", "world=dinner", "model=simulated", "fail_under=0"], folder)
        print("| Agent | Repeats | Latency | Tool | Seconds | CPU seconds | Peak MB |")
        print("|---" * 7 + "|")
        checks = {
            "correct": check_verdicts(bench),
            "speed": check_speed(bench, asked.only, asked.latency),
            "memory": check_memory(bench),
            "verify": check_verify(bench, asked.copies),
        }
        targets = [each for row in asked.rows for each in checks[row]]
    for text, holds in targets:
        print(f"{text}: {'holds' if holds else 'MISSED'}")
    return int(not all(holds for _, holds in targets))


if __name__ == "__main__":
    sys.exit(main())
