import json
import sys
from itertools import count

import pytest

from support.school import START, TAUGHT, briefs, candidates


@pytest.mark.parametrize("budget", [12, 17, 26])
def test_the_budget_is_never_overshot(school, budget):
    turn = count()
    school.coach("Know alpha.", lambda brief: f"Know alpha, for reason {next(turn)}.")
    ran = school.run("loop=gepa", f"loop.budget={budget}")
    assert ran.report["loop"]["stopped"] == "budget"
    assert budget - 9 < ran.report["loop"]["metric_calls"] == len(school.attempts) <= budget
    assert f"A budget of {budget} attempts buys about" in ran.out
    assert "on the test cases, in up to 10 more." in ran.out


def test_perfect_minibatches_do_not_eat_the_budget(school):
    school.answer = lambda request: "yes"
    report = school.run("loop=gepa", "loop.minibatch=2").report["loop"]
    assert (report["stopped"], report["metric_calls"], report["tried"]) == ("passed", 6, 0)


def test_it_stops_when_only_val_fails(school):
    school.answer = lambda request: "yes" if request.text.startswith("train") else "no"
    ran = school.run("loop=gepa", "loop.minibatch=50")
    assert "nothing in train fails" in ran.out
    assert briefs(school.server) == []


def test_it_blames_the_budget_where_it_cannot_pay_for_cases_that_may_fail(school):
    rows = (f'{{"id": "t{n}", "user": "train {n}", "reference": "yes"}}' for n in range(9))
    (school.evalkit.folder / "train.jsonl").write_text("\n".join(rows))
    school.answer = lambda request: "yes" if request.text.startswith("train") else "no"
    report = school.run("loop=gepa", "loop.budget=12").report["loop"]
    assert (report["stopped"], report["metric_calls"]) == ("budget", 6)


def test_val_chooses_the_winner(school):
    def answer(request):
        if "by heart" in request.system:
            return "yes" if request.text.startswith("train") else "no"
        return "yes" if request.text == "val alpha" else "no"

    school.answer = answer
    school.coach("Learn train by heart.")
    ran = school.run("loop=gepa")
    assert ran.report["loop"]["winner"] == START
    assert (candidates(ran)[1].fate, candidates(ran)[1].broken) == ("kept", ["val-alpha"])


def test_a_coach_that_repeats_itself_costs_no_more_attempts(school):
    school.coach("Try harder.")
    ran = school.run("loop=gepa")
    assert ran.report["loop"]["stopped"] == "stalled"
    assert len(school.attempts) == 9
    assert {each.fate for each in candidates(ran)[1:]} == {"dropped"}


def test_gepa_keeps_no_state_of_its_own_and_leaves_the_terminal_alone(school):
    streams = []
    school.coach(lambda brief: streams.append(sys.stdout) or "Know everything.")
    first = school.run("loop=gepa")
    assert streams == [sys.stdout]
    assert "Iteration" not in first.out
    assert not list(school.evalkit.folder.rglob("gepa*"))

    (school.evalkit.folder / "other.txt").write_text("Know alpha.")
    assert candidates(school.run("loop=gepa", "instruction=other.txt"))[0].score > 0
    changed = school.evalkit(f"resume={first.folder}", "instruction=other.txt")
    assert changed.code == 2
    assert "instruction changed" in changed.out


def test_the_seed_decides_the_minibatches(school):
    def order(*arguments):
        school.server.requests.clear()
        school.run("loop=gepa", "loop.minibatch=1", *arguments)
        return [brief["attempts"][0]["conversation"][0]["user"] for brief in briefs(school.server)]

    assert order("loop.seed=1") == order("seed=1") != order()


def enlarge(school, cases):
    for split in ("train", "val"):
        rows = [
            {"id": f"{split}{n}", "user": f"{split} {n}", "reference": "yes"} for n in range(cases)
        ]
        (school.evalkit.folder / f"{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))


def test_a_small_budget_samples_val_and_still_teaches_from_all_of_train(school):
    enlarge(school, 40)
    school.coach("Try harder.", "Know everything.")
    ran = school.run("loop=gepa", "loop.budget=60")
    assert "chosen on 20 of the 40 cases of val" in ran.out
    assert ran.report["loop"]["winner"] == TAUGHT
    assert ran.report["loop"]["metric_calls"] == len(school.attempts) <= 60
    first = briefs(school.server)[0]
    assert (len(first["attempts"]), len(first["answers"]["yes"])) == (6, 40)


def test_a_minibatch_that_is_set_is_all_that_the_coach_reads(school):
    enlarge(school, 20)
    school.coach("Know everything.")
    ran = school.run("loop=gepa", "loop.minibatch=2")
    [brief] = briefs(school.server)
    assert len(brief["attempts"]) == len(brief["answers"]["yes"]) == 2
    assert [len(each.cases) for each in candidates(ran)] == [20, 20]


def test_a_candidate_that_falls_behind_on_val_is_not_run_on_the_rest(school):
    def answer(request):
        return "yes" if ("by heart" in request.system) == ("train" in request.text) else "no"

    enlarge(school, 30)
    school.answer = answer
    school.coach("Learn train by heart.")
    ran = school.run("loop=gepa")
    child = candidates(ran)[1]
    assert (child.fate, child.split, len(child.broken)) == ("dropped", "val", 10)
    assert sum("by heart" in each.system and "val" in each.text for each in school.attempts) == 10
    assert ran.report["loop"]["winner"] == START
