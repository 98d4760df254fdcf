"""Races `loop=gepa` against plain gepa and `adk optimize`, and grades each winner on test.

    python benchmarks/race/run.py TASK.csv ... --agent URL NAME --coach URL NAME --out FOLDER

With `--handoff` the task's labels are paired in alphabetical order, each pair goes to a specialist
with a poor description, and `loop.agents=auto` races `adk optimize`, which rewrites the root alone.

Each result is kept as its run ends, and the same command goes on from there. A result holds no text
of the task's, so that `--results` can be a folder under version control. It prints a Markdown table
and the targets, and exits 1 if one is missed or a run is still to come.
"""

import argparse
import asyncio
import json
import shutil
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

from entrants import ENTRANTS, Entry
from relay import Models, Relay
from standings import Result, show_standings
from task import Task, grade, read_task

# An entrant with its budget, and its seeds.
FIELD = {"evalkit-150": (1, 2), "gepa-150": (1, 2), "adk-150": (1,)}
# The points by which an entrant's mean must lead that of the better peer.
TARGETS = {"evalkit-150": 5}
HANDOFF_TARGET = 10


async def race(models: Models, task: Task, name: str, seed: int, folder: Path) -> Result:
    entrant, budget = name.split("-")
    shutil.rmtree(folder, ignore_errors=True)  # the relay replays what an earlier try had asked
    folder.mkdir()
    async with Relay(models, seed).serve() as url:  # first, so that a gate finds its replies kept
        start_passed = await grade(url, task.start, task.splits["test"])
    relay = Relay(models, seed)
    async with relay.serve() as url:
        finish = await ENTRANTS[entrant](Entry(task, int(budget), seed, url, folder))
        winner = task.start | dict(finish.winner)
        (folder / "winner.json").write_text(json.dumps(winner, indent=2))
        return Result(
            task=task.name,
            entrant=name,
            seed=seed,
            models=models.names,
            attempts=finish.attempts or relay.with_tools or relay.usage["agent"]["calls"],
            coach=relay.usage["coach"],
            gate=finish.gate,
            passed=await grade(url, winner, task.splits["test"]),
            start_passed=start_passed,
        )


def read_results(files: Iterable[Path], models: Models) -> list[Result]:
    found = {file: Result.model_validate_json(file.read_text()) for file in files if file.exists()}
    for file, result in found.items():
        if result.models != models.names:
            sys.exit(f"{file} was made with {result.models}. Give --results another folder.")
    return list(found.values())


async def main(options: argparse.Namespace) -> bool:
    out: Path = options.out.resolve()
    servers = {"agent": options.agent, "coach": options.coach}
    models = Models(
        urls={role: url for role, (url, _) in servers.items()},
        names={role: name for role, (_, name) in servers.items()},
        replies=out / "replies",
    )
    kept: Path = options.results or out / "results"
    for folder in (models.replies, kept):
        folder.mkdir(parents=True, exist_ok=True)
    field, targets = FIELD, TARGETS
    if budget := options.handoff:
        field = {f"evalkit-{budget}": (1,), f"adk-{budget}": (1,)}
        targets = {f"evalkit-{budget}": HANDOFF_TARGET}
    runs = {
        kept / f"{task.name}-{name}-seed{seed}.json": (task, name, seed)
        for task in (read_task(path, handoff=bool(budget)) for path in options.tasks)
        for name, seeds in field.items()
        for seed in seeds
    }
    read_results(runs, models)  # to refuse them before hours are spent
    free = asyncio.Semaphore(options.jobs)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(options.jobs + 4))

    async def complete(file: Path, task: Task, name: str, seed: int) -> None:
        if any(fnmatch(file.stem, each) for each in options.only) and not file.exists():
            async with free:
                try:
                    result = await race(models, task, name, seed, out / file.stem)
                    file.write_text(result.model_dump_json() + "\n")
                except Exception as error:  # the other runs have hours in them
                    print(f"{file.stem} did not finish: {error!r}", file=sys.stderr)

    await asyncio.gather(*(complete(file, *run) for file, run in runs.items()))
    peers = [name for name in field if name not in targets]
    met = show_standings(results := read_results(runs, models), peers, targets)
    if options.handoff:  # the gain must also pass the gate
        met &= all(each.gate == "ship" for each in results if each.entrant in targets)
    print(f"{len(results)} of {len(runs)} runs have ended.")
    return met and len(results) == len(runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", type=Path, help="CSV files: split, prompt, reference")
    for role in ("agent", "coach"):
        parser.add_argument(f"--{role}", nargs=2, required=True, metavar=("URL", "NAME"))
    parser.add_argument("--out", type=Path, required=True, help="for the runs and the replies")
    parser.add_argument("--results", type=Path, help="for the results, if not OUT/results")
    parser.add_argument("--only", nargs="+", default=["*"], help="runs, as in '*-gepa-150-seed1'")
    parser.add_argument(
        "--handoff",
        type=int,
        nargs="?",
        const=150,
        metavar="BUDGET",
        help="the hand-off form (150)",
    )
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    sys.exit(not asyncio.run(main(parser.parse_args())))
