"""Races `loop=gepa` against plain gepa and `adk optimize`, and grades each winner on test.

    python benchmarks/race/run.py TASK.csv ... --agent URL NAME --coach URL NAME --out FOLDER

Each result is kept as its run ends, and the same command goes on from there. A result holds no text
of the task's, so that `--results` can be a folder under version control. It prints a Markdown table
and the targets, and exits 1 if one is missed or a run is still to come.
"""

import argparse
import asyncio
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

# An entrant, its budget and its seeds.
FIELD = {
    "evalkit-150": ("evalkit", 150, (1, 2)),
    "evalkit-60": ("evalkit", 60, (1, 2)),
    "gepa-150": ("gepa", 150, (1, 2)),
    "adk-150": ("adk", 150, (1,)),
}


async def race(models: Models, task: Task, name: str, seed: int, folder: Path) -> Result:
    entrant, budget, _ = FIELD[name]
    shutil.rmtree(folder, ignore_errors=True)  # the relay replays what an earlier try had asked
    folder.mkdir()
    relay = Relay(models, seed)
    async with relay.serve() as url:
        finish = await ENTRANTS[entrant](Entry(task, budget, seed, url, folder))
        (folder / "winner.txt").write_text(finish.winner, encoding="utf-8")
        return Result(
            task=task.name,
            entrant=name,
            seed=seed,
            models=models.names,
            attempts=finish.attempts or relay.usage["agent"]["calls"],
            coach=relay.usage["coach"],
            gate=finish.gate,
            passed=await grade(url, finish.winner, task.splits["test"]),
            start_passed=await grade(url, task.start, task.splits["test"]),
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
    runs = {
        kept / f"{task.name}-{name}-seed{seed}.json": (task, name, seed)
        for task in map(read_task, options.tasks)
        for name, (_, _, seeds) in FIELD.items()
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
    met = show_standings(results := read_results(runs, models))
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
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    sys.exit(not asyncio.run(main(parser.parse_args())))
