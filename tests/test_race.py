"""benchmarks/race, from the first call to the table, with a scripted agent and coach."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

RACE = Path(__file__).parents[1] / "benchmarks/race/run.py"
BETTER = "Answer with one label and nothing else: late, lost. Whatever has vanished is lost."
MESSAGES = {"late": "Parcel {} is slow", "lost": "Parcel {} has vanished"}


def think(request):
    if request.body["model"] == "small":
        return "lost" if "vanished" in request.text and "vanished" in request.system else "late"
    if request.system.startswith("You improve"):
        return f"<new_instruction>{BETTER}</new_instruction>"
    return f"```\n{BETTER}\n```"


@pytest.mark.slow
def test_every_entrant_finishes_and_a_second_call_spends_nothing(server, tmp_path):
    rows = [
        f"{split},{text.format(f'{split}{n}')},{label}"
        for split, count in (("train", 4), ("val", 10), ("test", 10))
        for n in range(count)
        for label, text in MESSAGES.items()
    ]
    (tmp_path / "parcels.csv").write_text("\n".join(["split,prompt,reference", *rows]))
    server.brain = think

    def race(coach):
        command = [sys.executable, RACE, "parcels.csv", "--out=out", "--only", "*-seed1"]
        command += ["--agent", f"{server.url}/v1", "small", "--coach", f"{server.url}/v1", coach]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    first = race("large")
    asked = len(server.requests)

    assert "4 of 7 runs have ended" in first.stdout, first.stderr
    for file in tmp_path.glob("out/results/*.json"):
        result = json.loads(file.read_text())
        assert (sum(result["start_passed"]), sum(result["passed"])) == (10, 20)
        assert result["gate"] == ("ship" if "evalkit" in file.name else "")
        assert (tmp_path / "out" / file.stem / "winner.txt").read_text() == BETTER
    assert "evalkit-150 against the better peer: +0.0 points" in first.stdout
    assert (first.returncode, race("large").stdout) == (1, first.stdout)
    assert "Give --results another folder" in race("other").stderr
    assert len(server.requests) == asked


@pytest.mark.slow
def test_each_run_is_shown_beside_the_start_that_it_measured(tmp_path):
    (tmp_path / "parcels.csv").write_text("split,prompt,reference\n")
    run = {"task": "parcels", "seed": 1, "attempts": 9, "coach": {}, "passed": [True] * 4}
    for entrant, right in (("evalkit-150", 1), ("gepa-150", 2)):
        start = [n < right for n in range(4)]
        own = {"entrant": entrant, "start_passed": start, "models": {"agent": "a", "coach": "c"}}
        (tmp_path / f"parcels-{entrant}-seed1.json").write_text(json.dumps(run | own))
    command = [sys.executable, RACE, "parcels.csv", "--out=out", "--results=.", "--only", "none"]
    command += ["--agent", "unused", "a", "--coach", "unused", "c"]

    shown = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    rows = [line.split(" | ") for line in shown.stdout.splitlines() if "| parcels" in line]
    assert [(row[1], row[6][:3], row[8]) for row in rows] == [
        ("evalkit-150", "25%", "3, 0"),
        ("gepa-150", "50%", "2, 0"),
    ]
