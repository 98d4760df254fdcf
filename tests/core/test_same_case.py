"""The same question and the same graded case, as a user meets them."""

import csv
import json

import pytest

from evalkit import Case, Turn
from evalkit.evalsets import check_apart, read_cases
from evalkit.stats.summary import summarise
from support.attempts import side
from support.school import School

ASKED = "Where is my order?"


def write_table(path, *rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return read_cases(path)


def entry(name, asked, reference, **turn):
    def said(text):
        return {"parts": [{"text": text}]}

    turn |= {"user_content": said(asked), "final_response": said(reference)}
    return {"eval_id": name, "conversation": [turn]}


def write_evalset(path, *entries):
    path.write_text(json.dumps({"eval_set_id": "exam", "eval_cases": entries}))
    return read_cases(path)


def test_a_case_is_the_same_in_a_table_and_in_an_evalset(tmp_path):
    stubs = {"find": {"returns": "late"}}
    heading = ["id", "prompt", "reference", "stubs", "confirm", "contains", "tags"]
    row = ["a", ASKED, "Late", json.dumps(stubs), "reject", "sorry", "vip"]
    (in_table,) = write_table(tmp_path / "a.csv", heading, row)
    more = {"tools": stubs, "confirm": "reject", "assert": {"contains": "sorry"}, "tags": ["vip"]}
    written = entry("a", ASKED, "Late") | {"evalkit": more}
    (in_evalset,) = write_evalset(tmp_path / "a.evalset.json", written)
    assert in_table.question == in_evalset.question
    assert in_table.grading_key == in_evalset.grading_key


def test_rows_with_one_prompt_and_different_stubs_may_be_in_different_splits(tmp_path):
    rows = ([ASKED, json.dumps({"find": {"returns": each}})] for each in ("late", "lost"))
    late, lost = write_table(tmp_path / "a.csv", ["prompt", "stubs"], *rows)
    check_apart({"train": [late], "test": [lost]})


def test_failures_with_different_recorded_responses_all_count(evalkit, server, tmp_path):
    school = School(evalkit, server)
    server.brain = lambda request: "yes" if "Hello" in request.text else "no"

    def recorded(n):
        return {"tool_responses": [{"name": "find", "response": {"status": n}}]}

    right = (entry(f"r{n}", f"Hello {n}", "yes") for n in range(9))
    wrong = (entry(f"w{n}", ASKED, "yes", intermediate_data=recorded(n)) for n in range(9))
    write_evalset(tmp_path / "a.evalset.json", *right, *wrong)
    exam = ("world=evalset", "world.path=a.evalset.json", "judge=comparator", "fail_under=0.9")
    ran = evalkit(*exam, f"agent.path={school.home}")
    assert (ran.code, ran.report["pass_rate"], ran.report["folded"]) == (1, 0.5, 0)


@pytest.mark.parametrize(
    "differing",
    [
        lambda n: {"turns": [Turn(user=ASKED, reference=f"Day {n}")]},
        lambda n: {"turns": [Turn(user=ASKED, calls=[{"name": f"tool{n}"}])]},
        lambda n: {"assertions": {"contains": f"day {n}"}},
        lambda n: {"facts": {"day": n}},
        lambda n: {"final_state": {"day": n}},
        lambda n: {"forbidden": [f"tool{n}"]},
        lambda n: {"user_id": f"customer{n}"},
    ],
)
def test_one_question_that_is_graded_in_different_ways_folds_no_failure_away(differing):
    attempts = side("-" * 9 + "+" * 9)
    for n, attempt in enumerate(attempts[:9]):
        attempt.case = Case(**{"id": f"c{n}", "turns": [Turn(user=ASKED)]} | differing(n))
    summary = summarise(attempts)
    assert (summary.pass_rate, summary.folded) == (0.5, 0)
    assert len({each.case.question for each in attempts[:9]}) == 1


def test_a_scenario_in_other_punctuation_is_the_same_question():
    one, other = (
        Case(id="a", turns=[], scenario={"starting_prompt": each, "conversation_plan": "Cancel."})
        for each in ("Hello there", "hello, THERE!")
    )
    assert one.question == other.question


@pytest.mark.parametrize("task", [("task=verify",), ("task=gate", "instruction=new.txt")])
def test_a_test_split_that_is_train_in_other_punctuation_is_refused(evalkit, server, task):
    school = School(evalkit, server)
    (evalkit.folder / "new.txt").write_text("Know everything.")
    with (evalkit.folder / "test.jsonl").open("a") as file:
        file.write("\n" + json.dumps({"id": "twin", "user": "Train, ALPHA!", "reference": "yes"}))
    ran = school.run(*task)
    assert (ran.code, server.requests) == (2, [])
    assert "'train-alpha' in train and 'twin' in test ask the same" in " ".join(ran.out.split())
