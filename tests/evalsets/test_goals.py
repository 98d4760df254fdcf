"""Conversations in tables, and what a case expects of a whole conversation."""

import csv
import json

import pytest

from evalkit import BadInput, Case, ExpectedCall, Turn
from evalkit.core.case import fingerprint
from evalkit.evalsets import read_cases, to_evalset
from evalkit.grading import list_expectations

CANCEL = {"name": "cancel_order", "args": {"order_id": "A1"}}
ROW = {
    "goal": "Cancel order A1.",
    "persona": "You are in a hurry.",
    "expected_calls": [CANCEL],
    "changes": {"/orders/A1/status": "cancelled"},
    "forbidden": "refund",
    "must mention": "cancelled",
}


@pytest.fixture
def read(tmp_path):
    def read(*rows, suffix="csv"):
        path = tmp_path / f"cases.{suffix}"
        if suffix == "jsonl":
            path.write_text("\n".join(map(json.dumps, rows)))
        elif suffix == "csv":
            with path.open("w", newline="") as file:
                writer = csv.DictWriter(file, list({key: 0 for row in rows for key in row}))
                writer.writeheader()
                for row in rows:
                    writer.writerow(
                        {k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()}
                    )
        else:
            path.write_text(json.dumps(rows[0] if "eval_cases" in rows[0] else rows))
        return read_cases(path)

    return read


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "yaml"])
def test_a_row_with_a_goal_is_a_conversation(read, suffix):
    [case] = read(ROW, suffix=suffix)
    assert case.turns == []
    assert case.scenario == {
        "starting_prompt": "",
        "conversation_plan": "Cancel order A1.\n\nWho you are: You are in a hurry.",
    }
    assert case.calls == [ExpectedCall(**CANCEL)]
    assert case.changes == {"/orders/A1/status": "cancelled"}
    assert list_expectations(case) == ["assertions", "calls", "forbidden", "changes"]


def test_one_table_holds_conversations_and_single_turns(read):
    opened, other, plain = read(
        {"prompt": "Hello", "goal": "Cancel A1.", "persona": "novice", "changes": {}},
        {"prompt": "Hello", "goal": "Cancel A2."},
        {"prompt": "Cancel A1.", "goal": "n/a", "expected_calls": [CANCEL]},
    )
    assert opened.scenario["starting_prompt"] == "Hello"
    assert opened.scenario["user_persona"] == "NOVICE"
    assert (opened.changes, other.changes) == ({}, None)
    assert other.id.startswith("cancel-a2")
    assert (plain.scenario, plain.calls) == (None, None)
    assert plain.turns[0].calls == [ExpectedCall(**CANCEL)]


def test_the_reference_of_a_conversation_is_a_rubric(read):
    [case] = read({"goal": "Ask for the total.", "reference": "It is $12.", "rubric": "Polite."})
    texts = [each["rubric_content"]["text_property"] for each in case.facts["rubrics"]]
    assert texts[0] == "Polite."
    assert texts[1].endswith("It is $12.")


def test_mlflows_simulator_cases_are_conversations(read):
    record = {
        "inputs": {"goal": "Cancel A1.", "persona": "EXPERT"},
        "expectations": {"changes": {}},
    }
    [case] = read(record, suffix="jsonl")
    assert (case.opening, case.scenario["user_persona"], case.changes) == (
        "Cancel A1.",
        "EXPERT",
        {},
    )


def test_columns_of_these_names_can_stay_facts(read):
    row = {"prompt": "Hi", "fact:goal": "a", "fact:persona": "b", "person": "c", "charges": "d"}
    [case] = read(row)
    assert case.facts == {"goal": "a", "persona": "b", "person": "c", "charges": "d"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"prompt": "Hi", "persona": "Terse"}, "rename it 'fact:persona'"),
        ({"prompt": "", "goal": "", "changes": {}}, "the prompt is empty"),
        ({"goal": "Go.", "changes": "reworded in May"}, "rename it 'fact:changes'"),
        ({"goal": "Go.", "changes": {"orders": {}}}, "a path that starts with /"),
        ({"goal": "Go.", "changes": []}, "{} for no change"),
        ({"goal": "Go.", "expected_calls": [CANCEL | {"output": "ok"}]}, "Move it to 'stubs'"),
    ],
)
def test_what_would_be_lost_is_refused(read, row, message):
    with pytest.raises(BadInput) as refusal:
        read(row)
    assert message in str(refusal.value)


def test_an_evalset_keeps_them_even_when_empty(read):
    stated = [
        {},
        {"calls": []},
        {"changes": {}},
        {"changes": {"/a": None}},
        {"calls": [ExpectedCall(name="f")]},
        {"calls": [ExpectedCall(name="f", any_args=True)]},
    ]
    cases = [Case(id="a", turns=[Turn(user="Hi")], **each) for each in stated] + read(ROW)
    assert [read(to_evalset("set", [case]), suffix="json")[0] for case in cases] == cases
    assert len({fingerprint([case]) for case in cases}) == len(cases)
    assert len({case.grading_key for case in cases}) == len(cases)
