"""An edit to a table with no ids moves no row that was trained on into `test`."""

import csv
import random

import pytest

from evalkit.core.case import SPLITS
from evalkit.evalsets.pinning import recall_splits
from evalkit.store.split_record import SPLIT_RECORD
from evalkit_worlds.evalset.world import Evalset
from support.school import School

ROWS = 40


@pytest.fixture
def sit(evalkit, server):
    school = School(evalkit, server)
    table = ("world=evalset", "world.path=cases.csv", "judge=comparator")
    return lambda *more: evalkit(*table, f"agent.path={school.home}", *more)


def save(prompts):
    with open("cases.csv", "w", newline="") as file:  # noqa: PTH123
        rows = ([prompt, "yes", n] for n, prompt in prompts.items())
        csv.writer(file).writerows([["question", "expected", "row"], *rows])


def ask(template):
    return {n: template.format(n) for n in range(ROWS)}


def deal(evalkit, **options):
    world = Evalset(Evalset.Options(path="cases.csv", **options))
    world.recall_splits = lambda cases: recall_splits(evalkit.folder / "runs", cases)
    return {split: {int(case.facts["row"]) for case in world.cases(split)} for split in SPLITS}


@pytest.mark.parametrize("edited", ["WHERE is my ordr {}?", "Where is my order {}"])
def test_an_edit_to_every_row_moves_none(evalkit, sit, edited):
    save(ask("Where is my ordr {}"))
    before = deal(evalkit)
    assert sit("loop=workflow").code == 0
    save(ask(edited))
    assert deal(evalkit) == before


def test_the_command_deals_by_what_earlier_runs_used(server, sit):
    def list_rows(split):
        server.requests.clear()
        sit(f"split={split}")
        return {request.text.split()[-1].strip("?") for request in server.requests}

    save(ask("Where is ordr {}"))
    train = list_rows("train")
    save(ask("Where is order {}?"))
    test = list_rows("test")
    assert len(test) >= 5 and not train & test


@pytest.mark.parametrize("recorded", [True, False], ids=["this release", "an earlier one"])
def test_no_series_of_typos_and_new_rows_moves_a_trained_row_into_test(
    evalkit, server, sit, recorded
):
    chance = random.Random(0)
    words = ["refund", "late", "parcel", "invoice", "broken", "account", "please", "today"]
    prompts = {n: f"{' '.join(chance.sample(words, 5))} {n}" for n in range(ROWS)}
    save(prompts)
    ran = sit("loop=workflow")
    asked = {request.text for request in server.requests}
    trained = {n for n, prompt in prompts.items() if prompt in asked}
    assert trained
    if not recorded:
        (ran.folder / SPLIT_RECORD).unlink()
    for step in range(3):
        for n in chance.sample(range(ROWS), 20):
            at = chance.randrange(len(prompts[n]))
            prompts[n] = prompts[n][:at] + chance.choice(["", "e", "xe"]) + prompts[n][at + 1 :]
        prompts[ROWS + step] = f"Something new, number {step}"
        save(dict(chance.sample(sorted(prompts.items()), len(prompts))))
        assert not deal(evalkit)["test"] & trained


def test_deleting_a_trained_row_takes_no_look_alike_out_of_test(evalkit, sit):
    save(prompts := ask("Where is order {}"))
    before = deal(evalkit)
    sit("loop=workflow")
    del prompts[min(before["train"])]
    save(prompts)
    assert deal(evalkit)["test"] == before["test"]


def test_a_trained_row_stays_out_of_test_when_train_is_named_later(evalkit, sit):
    save(ask("Where is order {}"))
    before = deal(evalkit)
    sit("loop=workflow")
    (evalkit.folder / "new.csv").write_text("question,row\nOne,100\nTwo,101\nThree,102\n")
    assert deal(evalkit, train="new.csv")["test"] == before["test"]


def test_the_record_holds_no_secret_and_no_test_question(evalkit, sit, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "Sk-Live-Abcdef-Ghijkl")
    save(ask("Use Sk-Live-Abcdef-Ghijkl for order {} now"))
    dealt = deal(evalkit)
    record = (sit("split=train").folder / SPLIT_RECORD).read_text()
    assert "abcdef" not in record.lower()
    assert {n for n in range(ROWS) if f"order{n}now" in record} == dealt["train"]
