"""benchmarks/race, from the first call to the table, with a scripted agent and coach."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

RACE = Path(__file__).parents[1] / "benchmarks/race/run.py"
BETTER = (
    "Classify the bank customer's message. Answer with one label and nothing else: late, lost. "
    "Whatever has vanished is lost."
)
MESSAGES = {"late": "Parcel {} is slow", "lost": "Parcel {} has vanished"}


def think(request):
    if request.body["model"] == "small":
        return "lost" if "vanished" in request.text and "vanished" in request.system else "late"
    if request.system.startswith("You improve"):
        return f"<new_instruction>{BETTER}</new_instruction>"
    return f"```\n{BETTER}\n```"


def read_winner(folder, run):
    return json.loads((folder / "out" / run / "winner.json").read_text())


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

    assert "3 of 5 runs have ended" in first.stdout, first.stderr
    for file in tmp_path.glob("out/results/*.json"):
        result = json.loads(file.read_text())
        assert (sum(result["start_passed"]), sum(result["passed"])) == (10, 20)
        assert result["gate"] == ("ship" if "evalkit" in file.name else "")
        assert read_winner(tmp_path, file.stem) == {"router": BETTER}
    assert "evalkit-150 against the better peer: +0.0 points" in first.stdout
    assert (first.returncode, race("large").stdout) == (1, first.stdout)
    assert "Give --results another folder" in race("other").stderr
    assert len(server.requests) == asked


def hand_off(request):
    """The root goes by the descriptions alone, and the coach lists an agent's labels."""
    if request.system.startswith("You improve"):
        brief = json.loads(request.text)
        text = f"{brief['instruction']} Takes {' and '.join(brief['answers'])}."
        return f"<new_instruction>{text}</new_instruction>"
    if request.body["model"] == "large":
        return "```\nChoose with care.\n```"
    label = request.text.split()[0]
    if "grammar" not in request.body:
        return label if label in request.system else "none"
    described = re.findall(r"Agent name: (\w+)\nAgent description: (.*)", request.system)
    return next((name for name, text in described if label in text), "desk_1")


@pytest.mark.slow
def test_the_hand_off_form_mends_descriptions_that_the_peer_cannot_reach(server, tmp_path):
    rows = [
        f"{split},{label}_parcel number {split}{n},{label}_parcel"
        for split, count in (("train", 2), ("val", 1), ("test", 1))
        for n in range(count)
        for label in (
            "bent",
            "cold",
            "damp",
            "early",
            "huge",
            "late",
            "lost",
            "open",
            "torn",
            "wet",
        )
    ]
    (tmp_path / "parcels.csv").write_text("\n".join(["split,prompt,reference", *rows]))
    server.brain = hand_off
    command = [sys.executable, RACE, "parcels.csv", "--out=out", "--handoff=40"]
    command += ["--agent", f"{server.url}/v1", "small", "--coach", f"{server.url}/v1", "large"]

    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert "evalkit-40 against the better peer: +80.0 points" in ran.stdout, ran.stdout + ran.stderr
    assert ran.returncode == 0
    winner = read_winner(tmp_path, "parcels-handoff-evalkit-40-seed1")
    assert winner["desk_5.description"].endswith("questions. Takes torn_parcel and wet_parcel.")
    to_peer = next(e for e in server.requests if e.body["model"] == "large" and not e.system)
    assert "transfer_to_agent" in to_peer.text.partition("expected_invocation")[2]
    # The gate and the bare Runner ask the same, so each side meets a test case once.
    to_root = [e.text for e in server.requests if "grammar" in e.body]
    assert to_root.count("wet_parcel number test0") == 2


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
