"""A table's tags, `critical`, assertions and facts."""

import csv
import io
import json

import pandas as pd
import pytest

from evalkit import BadInput, ExpectedCall
from evalkit.evalsets import read_cases

SHEET = """\
Question,Category,Tags,Must mention,Must mention 2,Must NOT mention,Critical?,Order ID,_why
Late?,billing,"vip; eu",sorry; 5-7 days,refund,"guarantee
promise",Yes,007,asked by legal
Hi,,,-,,N/A,-,,
"""


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, suffix="csv"):
        (tmp_path / f"exam.{suffix}").write_text(text, encoding="utf-8")
        return read_cases(tmp_path / f"exam.{suffix}")

    return write_and_read


def as_csv(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def test_a_support_teams_sheet(read, capsys):
    late, hi = read(SHEET)
    assert (late.tags, late.critical) == (["billing", "vip", "eu"], True)
    assert late.assertions.contains == ["sorry", "5-7 days", "refund"]
    assert late.assertions.not_contains == ["guarantee", "promise"]
    assert late.facts == {"order_id": "007"}
    assert [hi] == read("question\nHi\n")
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("heading", "cell", "name", "value"),
    [
        ("equals", "a; b", "equals", "a; b"),
        ("regex", "a;b\n[\"']", "regex", ["a;b", "[\"']"]),
        ("contains", '["a;b", "c"]', "contains", ["a;b", "c"]),
        ("contains", "[1]", "contains", ["[1]"]),
        ("JSON schema", '{"type": "object"}', "json_schema", {"type": "object"}),
        ("max seconds", "2,5", "max_seconds", 2.5),
        ("max_tokens", "1,000", "max_tokens", 1000),
        ("contains", '["-"]', "contains", ["-"]),
        ("equals", "n/a", "equals", "n/a"),
        ("max_tokens", "500.0", "max_tokens", 500),
        ("Max cost (USD)", "$0.05", "max_cost", 0.05),
    ],
)
def test_each_assertion_has_a_column(read, heading, cell, name, value):
    (case,) = read(as_csv(["prompt", heading], ["Hi", cell]))
    assert case.assertions.model_dump(exclude_defaults=True) == {name: value}


def test_stubs_and_confirmations_have_columns(read):
    rows = ["prompt", "confirm", "stubs"], ["Hi", "Reject", '{"find": {"returns": "late"}}']
    (case,) = read(as_csv(*rows))
    assert (case.confirm, case.tools["find"][0].returns) == ("reject", "late")


def test_a_rubric_column_holds_one_to_a_line(read):
    (case,) = read(as_csv(["prompt", "rubric"], ["Hi", "Is kind; is short\nGreets"]))
    texts = [each["rubric_content"]["text_property"] for each in case.facts["rubrics"]]
    assert texts == ["Is kind; is short", "Greets"]


def test_json_rows_keep_their_types(read):
    row = {"prompt": "Hi", "tags": ["a"], "critical": True, "contains": [42], "n": 0, "//": "x"}
    (case,) = read(json.dumps(row | {"comment": "new", "gap": None}), "jsonl")
    assert (case.tags, case.critical, case.assertions.contains) == (["a"], True, ["42"])
    assert case.facts == {"n": 0, "comment": "new"}


def test_no_cell_is_lost_to_its_heading(read):
    header = "prompt,response,reference,note,note,,Price (€),Price ($),fact:rubrics"
    (case,) = read(f"{header}\nHi,a,b,c,d,e,f,g,h\n")
    assert case.turns[0].reference == "b"
    assert "".join(case.facts.values()) == "acdefgh"
    assert "rubrics" not in case.facts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prompt,critical\nHi,yes\nHo,yse\n", "line 3: .*'critical', cannot read 'yse'. Write yes"),
        ("prompt,critical\nHi,high\nHo,low\n", "line 2: .*cannot read 'high'.*'fact:critical'"),
        ("prompt,max_seconds\nHi,5s\n", "line 2: .*expected a number, found '5s'"),
        ("prompt,json_schema\nHi,order.json\n", "line 2: .*'json_schema'.*not valid JSON"),
        ("prompt,regex\nHi,(a\n", "line 2: .*not a regular expression"),
        ("prompt,max_seconds\nHi,soon\nHo,2\n", "line 2: .*expected a number, found 'soon'"),
        ("prompt,max_seconds\nHi,nan\n", "line 2: max_seconds cannot be nan"),
        ('prompt,max_cost\nHi,"1,500"\nHo,2\n', "line 2: .*could be 1500 or 1.500"),
        ("prompt,json_schema\nHi,[]\nHo,{}\n", "line 2: .*expected a JSON object"),
        ("prompt,stubs\nHi,{find\n", "line 2: .*'stubs'.*not valid JSON"),
        ("prompt,equals,equals 2\nHi,a,b\n", "line 2: 'equals 2' gives equals a second value"),
        ("prompt,initial_state\nHi,{'a': open('x')}\n", "line 2, in the initial_state cell"),
    ],
)
def test_refusals_name_the_line_and_the_cause(read, text, message):
    with pytest.raises(BadInput, match=rf"exam\.csv, {message}"):
        read(text)


def test_a_frame_reads_the_same_however_pandas_saved_it(read):
    calls = [{"tool_name": "find", "tool_input": {"order": "A", "rush": True, "note": None}}]
    rows = [{"prompt": "Late?", "reference_trajectory": calls, "tags": ["a", "b"], "critical": 1}]
    frame = pd.DataFrame([*rows, {"prompt": "Hi"}])
    cases = read(frame.to_csv())
    assert cases[0].turns[0].calls == [ExpectedCall(name="find", args=calls[0]["tool_input"])]
    assert (cases[0].tags, cases[0].critical, cases[0].facts) == (["a", "b"], True, {})
    assert read(pd.read_csv(io.StringIO(frame.to_csv())).to_csv()) == cases
    assert read(frame.to_json(orient="records", lines=True), "jsonl") == cases
    assert read(frame.to_json(orient="records"), "json") == cases


def test_verify_says_what_each_column_became(evalkit, tmp_path):
    (tmp_path / "exam.csv").write_text(SHEET)
    ran = evalkit("task=verify", "world=evalset", "world.path=exam.csv")
    assert ran.code == 0, ran.out
    assert ran.report["columns"][str(tmp_path / "exam.csv")] == {
        "Question": "the user's message",
        "Category": "tags",
        "Tags": "tags",
        "Must mention": "assert.contains",
        "Must mention 2": "assert.contains",
        "Must NOT mention": "assert.not_contains",
        "Critical?": "critical",
        "Order ID": "facts['order_id']",
        "_why": "not read: a note",
    }
    assert "facts['order_id']" in ran.out
