"""Harvests a million rows in a process of its own, beside a plain `json.loads` pass over them.

    python benchmarks/harvest.py [--rows N]

The rows are copies of one dinner conversation that ADK's real plugin logged, each with its own
ids, party, booking and e-mail address, so that no two ask the same question. Conversations are
interleaved, one row in a hundred is doubled, and most bookings fail. Exits 1 on a missed target.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evalkit._util import quiet

TARGET_SECONDS, TARGET_MB = 120, 1000
AT_ONCE = 1000

PEER = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.wall:6.1f} s wall  {self.cpu:6.1f} s CPU  {self.peak_mb:5.0f} MB peak"


def template() -> list[str]:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from google.adk.agents import LlmAgent

    from support.analytics import Scripted, record

    host = LlmAgent(name="host", model=Scripted(script=["<answer>"]), instruction="Book a table.")
    return [json.dumps(row) + "\n" for row in record(host, "<brief>", session_id="<session>")]


def conversations(count: int, lines: list[str], draw: random.Random) -> Iterator[list[str]]:
    from evalkit_worlds.dinner.answer import Booking, write_booking
    from evalkit_worlds.dinner.brief import write_brief
    from evalkit_worlds.dinner.data import GUESTS, RESTAURANTS, at, guests_named

    for number in range(count):
        party = guests_named(draw.sample(list(GUESTS), draw.randint(2, 5)))
        brief = f"{write_brief('tonight', party)} Confirm to guest{number}@mail.test."
        answer = write_booking(Booking(draw.choice(list(RESTAURANTS)), at(19)), "It suits us.")
        text = "".join(lines).replace("<session>", f"session-{number}")
        for blank, value in (("<brief>", brief), ("<answer>", answer)):
            text = text.replace(blank, json.dumps(value)[1:-1])
        yield text.splitlines(keepends=True)


def write_rows(path: Path, rows: int) -> None:
    quiet.stay_offline()
    lines, draw = template(), random.Random(0)
    waiting: list[str] = []
    with path.open("w", encoding="utf-8") as file:
        count = -(-rows // len(lines))
        for number, each in enumerate(conversations(count, lines, draw), 1):
            waiting += each
            if number % AT_ONCE == 0 or number == count:
                waiting += draw.sample(waiting, len(waiting) // 100)
                draw.shuffle(waiting)
                file.writelines(waiting)
                waiting.clear()


def measure(folder: Path, *arguments: str) -> Cost:
    """Of a Python process: the CPU time includes its children, and the peak is the largest's."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    if code := os.waitstatus_to_exitcode(status):
        sys.exit(f"The process exited with {code}.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 10**6
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--write", type=Path, help="only write the rows, to this file")
    asked = parser.parse_args()
    if asked.write:
        write_rows(asked.write, asked.rows)
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), "rows.jsonl"
        # Not in this process, whose size would count towards the peak of those that it starts.
        measure(folder, str(Path(__file__).absolute()), f"--rows={asked.rows}", f"--write={rows}")
        peer = measure(folder, "-c", PEER, rows)
        command = ("task=harvest", "world=dinner", f"source.path={rows}", "report.json=report.json")
        ours = measure(folder, "-m", "evalkit", *command)
        tally = json.loads((folder / "report.json").read_text("utf-8"))["harvest"]
        size = (folder / rows).stat().st_size / 10**6
    print(f"\n{tally['rows']['read']:,} rows, {size:,.0f} MB, {os.cpu_count()} cores")
    print(f"json.loads  {peer}")
    print(f"harvest     {ours}  ({ours.cpu / peer.cpu:.1f} times the CPU)")
    print(f"target      {TARGET_SECONDS:6} s wall  {'':12}  {TARGET_MB:5} MB peak")
    return int(ours.wall >= TARGET_SECONDS or ours.peak_mb >= TARGET_MB)


if __name__ == "__main__":
    sys.exit(main())
