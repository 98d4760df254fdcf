"""A backend and a simulated user together, in a sweep, a loop, the gate, a resume and a replay."""

import csv
import json

import pytest

from support import library
from support.library import RIGHT
from support.school import marked
from support.server import Status

PASSED = dict.fromkeys(RIGHT, "passed")
LESSON = "Use your tools."
IDLE = {goal: (card, [], "Done.") for goal, (card, _, _) in RIGHT.items()}
USER = ("user=gemini", "user.name=gemini-customer")


@pytest.fixture
def folder(evalkit, server, monkeypatch):
    monkeypatch.chdir(copied := library.copy_to(evalkit.folder))
    (copied / "taught.txt").write_text(LESSON)
    (copied / "idle.txt").write_text("Be kind.")
    server.brain = library.play()
    yield copied
    assert not (copied / "library.db").exists()


def need_the_lesson(server):
    """From now on the agent only says that it is done, unless its instruction has the lesson."""
    right, idle = library.play(), library.play(IDLE)

    def think(request):
        if request.text.startswith("{"):
            return marked(f"{json.loads(request.text)['instruction']} {LESSON}")
        return (right if LESSON in request.system else idle)(request)

    server.brain = think


def test_in_a_sweep(evalkit, server, folder):
    need_the_lesson(server)

    ran = evalkit("-m", "instruction=idle.txt,taught.txt", "cases=[hold,timeout]", *USER)

    reports = [json.loads(each.read_bytes()) for each in folder.glob("runs/**/report.json")]
    passed = sorted(each["counts"]["passed"] for each in reports if each.get("cases"))
    assert passed == [0, 2], ran.out
    assert all("gemini-customer" in each.path for each in server.requests if library.is_user(each))


def test_in_a_loop_and_its_gate(evalkit, server, folder):
    need_the_lesson(server)
    with (folder / "evals/goals.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for split in ("train", "val", "test"):
        with (folder / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.DictWriter(file, rows[0])
            table.writeheader()
            for row in rows if split == "test" else rows[:4]:
                table.writerow(row | {key: f"{row[key]} {split}" for key in ("id", "goal")})
    splits = (
        "world.path=null",
        "world.train=train.csv",
        "world.val=val.csv",
        "world.test=test.csv",
    )

    ran = evalkit(*splits, "loop=gepa", "loop.budget=20", *USER)

    assert (ran.code, ran.report["gate"]["decision"]) == (0, "ship"), ran.out
    coached = next(each.text for each in server.requests if each.text.startswith("{"))
    assert "It is 10" in coached  # the user's second message
    assert "Missing change: /" in coached

    worse = evalkit(*splits, "task=gate", "baseline=taught.txt", "instruction=idle.txt", *USER)

    assert (worse.code, worse.report["gate"]["decision"]) == (1, "reject"), worse.out


def test_a_conversation_that_broke_off_after_a_change_resumes_from_the_start(
    evalkit, server, folder
):
    right = server.brain

    def break_down(request):
        is_late = library.is_user(request) and "library: Done." in request.text
        return Status(400) if is_late and "Dracula" in request.text else right(request)

    server.brain = break_down
    broken = evalkit(*USER)
    errors = {goal for goal, status in broken.statuses.items() if status == "error"}
    assert (broken.code, errors) == (3, {"renew-one", "renew-all", "swap", "timeout"}), broken.out

    server.brain = right
    server.requests.clear()
    resumed = evalkit(f"resume={broken.folder}")

    assert (resumed.code, resumed.statuses) == (0, PASSED), resumed.out
    assert sum(map(library.is_user, server.requests)) == 2 * len(errors)


def test_a_replay_calls_no_model_and_still_judges_the_database(
    evalkit, server, folder, monkeypatch
):
    server.brain = library.play(RIGHT | {"cancel": IDLE["cancel"]})
    recorded = evalkit("cache=true", "repeats=2", *USER)
    assert recorded.statuses == PASSED | {"cancel": "failed"}, recorded.out
    server.requests.clear()
    monkeypatch.delenv("GOOGLE_API_KEY")

    replayed = evalkit("cache=replay", "repeats=2", *USER)

    assert (replayed.statuses, server.requests) == (recorded.statuses, []), replayed.out

    agent = folder / "agent.py"  # the tool now does more, and answers as before
    agent.write_text(agent.read_text().replace("renewals + 1", "renewals + 2"))
    line = ("config=library/evalkit.yaml", f"runs_dir={folder}/runs", "cases=renew", *USER)
    again = evalkit.wait(evalkit.spawn("cache=replay", *line))
    assert again.statuses == {"renew": "failed"}, again.out


def test_a_replay_in_which_no_tool_may_run_passes_no_change(evalkit, server, folder):
    line = ("tools.cache=true", "cases=[renew,hold]", *USER)
    assert evalkit("cache=true", *line).code == 0

    replayed = evalkit("cache=replay", *line)

    assert replayed.statuses == {"renew": "error", "hold": "error"}
    assert "tools.cache=false" in replayed.out
