"""examples/library: whole conversations, in which real tools change a database of their own."""

import pytest
import yaml

from support import library
from support.library import RIGHT


@pytest.fixture
def folder(evalkit, server, monkeypatch):
    monkeypatch.chdir(copied := library.copy_to(evalkit.folder))
    server.brain = library.play()
    return copied


def test_the_right_agent_passes_every_time_and_leaves_the_real_database_alone(evalkit, folder):
    ran = evalkit("repeats=2")

    assert (ran.code, ran.statuses) == (0, dict.fromkeys(RIGHT, "passed")), ran.out
    assert "pass^2" in ran.out
    assert not (folder / "library.db").exists()


def test_from_init_to_a_report(evalkit, folder):
    shipped = yaml.safe_load((folder / "evalkit.yaml").read_text("utf-8"))
    (folder / "evalkit.yaml").unlink()

    started = evalkit("task=init")

    assert started.code == 0, started.out
    assert "10 with a simulated user" in started.out
    project = yaml.safe_load((folder / "evalkit.yaml").read_text("utf-8"))
    assert (project["agent"], project["world"]) == (shipped["agent"], shipped["world"])
    assert project["tools"]["backend"] == shipped["tools"]["backend"]
    assert evalkit().report["counts"]["error"] == 10  # no tool may run yet

    ran = evalkit("tools.live=all", "judge.state.ignore=['/holds/*',placed_at]")

    assert (ran.code, ran.statuses) == (0, dict.fromkeys(RIGHT, "passed")), ran.out
    assert "/loans/L1/due" in (ran.folder / "report.html").read_text("utf-8")
    assert not (folder / "library.db").exists()


WRONG = {
    "does nothing": lambda card, calls, words: (card, [], "Sorry, that is against the rules."),
    "also reserves a book": lambda card, calls, words: (
        card,
        [*calls, ("place_hold", "Walden")],
        words,
    ),
    "serves another member": lambda card, calls, words: (
        card + 1,
        calls or [("place_hold", "Emma")],
        words,
    ),
}


@pytest.mark.parametrize("fault", WRONG)
def test_a_wrong_agent_fails_every_goal(evalkit, server, folder, fault):
    server.brain = library.play({goal: WRONG[fault](*each) for goal, each in RIGHT.items()})

    ran = evalkit()

    assert ran.statuses == dict.fromkeys(RIGHT, "failed"), ran.out


def test_breaking_a_rule_or_slipping_fails_that_goal(evalkit, server, folder):
    slips = {
        "fine": [("place_hold", "Emma")],
        "renewed-twice": [("renew_loan", "Kim"), ("renew_loan", "Ivanhoe")],
        "timeout": [("renew_loan", "Dracula")] * 2,
        "hold": [("place_hold", "Emma")],
        "cancel": [("cancel_hold", "Persuasion")],
        "swap": [("place_hold", "Dracula"), ("cancel_hold", "Ulysses")],
    }
    server.brain = library.play(
        {goal: (card, slips.get(goal, calls), said) for goal, (card, calls, said) in RIGHT.items()}
    )

    ran = evalkit()

    assert ran.statuses == {goal: "failed" if goal in slips else "passed" for goal in RIGHT}


def test_there_are_goals_enough_for_a_gate_and_the_right_agent_meets_them_all(
    evalkit, server, monkeypatch
):
    monkeypatch.chdir(library.copy_to(evalkit.folder, whole=True))
    server.brain = library.play(scripts := library.script_all())

    splits = [evalkit(f"split={split}").statuses for split in ("train", "val", "test")]

    assert splits[0] | splits[1] | splits[2] == dict.fromkeys(scripts, "passed")
    assert min(map(len, splits)) >= 10
