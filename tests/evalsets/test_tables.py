import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit import BadInput, Case, ExpectedCall, Turn
from evalkit.evalsets import read_cases

CASES = [
    Case(id="1", turns=[Turn(user="Café, or tea?", reference="42")]),
    Case(id="b", turns=[Turn(user="Bye")]),
]
ONE = '{"id": 1, "prompt": "Café, or tea?", "reference": 42}'
TWO = '{"Reference": NaN, "query": "Bye", "id": "b", "_comment": "x"}'


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, suffix="csv"):
        path = tmp_path / f"exam.{suffix}"
        path.write_text(text, encoding="utf-8")
        return read_cases(path)

    return write_and_read


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("csv", 'id,prompt,reference\n1,"Café, or tea?",42\nb,Bye,'),
        ("CSV", "sep=;\nID;Question;Expected Answer (text)\n1;Café, or tea?;42\nb;Bye;\n;;\n"),
        ("csv", 'Questions,,\n\nid, input, answer\n1, "Café, or tea?", 42\n# later\nb, Bye,\n'),
        ("csv", 'id,prompt,response,reference,_notes\n1,"Café, or tea?",,42,x\nb,Bye,,\n'),
        (
            "csv",
            "```csv\nid|prompt|reference\n1|Café, or tea?|42\nid|prompt|reference\nb|Bye|\n```",
        ),
        ("tsv", "\tevalId\tuserInput\tground_truth\n0\t1\tCafé, or tea?\t42\n1\tb\tBye\t\n"),
        ("jsonl", f"{ONE}\n\n\ufeff{TWO}\n"),
        ("jsonl", f"[\n{ONE},\n{TWO}\n]"),
        ("json", f"[{ONE}, {TWO}]"),
    ],
)
def test_tables_as_people_save_them(read, suffix, text):
    assert read(text, suffix) == CASES


@pytest.mark.parametrize(
    "text", ["prompt\nHi, you\n", 'prompt,,\n"Hi, you",,\n', "#;prompt\n1;Hi, you\n"]
)
def test_a_table_of_prompts_alone(read, text):
    assert [case.turns for case in read(text)] == [[Turn(user="Hi, you")]]


def test_ids_follow_the_prompt_and_not_the_row(read):
    before = read("prompt\nWhere is order 12?\n")
    after = read("prompt\nHi\nWhere is order 12?\nHi\n")
    assert before[0].id == after[1].id
    assert before[0].id.startswith("where-is-order-12-")
    assert after[2].id == f"{after[0].id}-2"


def test_calls_and_state_are_json_cells(read):
    text = (
        "prompt\texpected_tool_use\tinitial_state\n"
        'Find\t[{"tool_name": "find", "tool_input": {"n": 1}}]\t{"cartId": 7}\nHi\t[]\t\nBye\t\t\n'
    )
    cases = read(text, "tsv")
    find = ExpectedCall(name="find", args={"n": 1})
    assert [case.turns[0].calls for case in cases] == [[find], [], None]
    assert cases[0].state == {"cartId": 7}


cell = st.text("aé語 ,;|\t\"'\n#\u2028", min_size=1).map(str.strip).filter(bool)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(cell, cell), min_size=1, max_size=3), st.sampled_from(",;\t|"))
def test_reads_back_whatever_a_csv_writer_wrote(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("prompt", "reference"), *rows])
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.getvalue().encode())
    assert [(c.turns[0].user, c.turns[0].reference) for c in read_cases(path)] == rows


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("csv", "", "has no cases"),
        ("csv", "prompt,reference\n", "has no cases"),
        ("csv", "Hi,Hello\n", "line 1: expected a 'prompt'.*found 'Hi', 'Hello'"),
        ("csv", "prompt,refrence\nHi,Ho\n", "line 1: unknown column 'refrence'"),
        ("csv", "prompt,refrence,response\nHi,Ho,Ha\n", "unknown column 'refrence'"),
        ("csv", "prompt,question\nHi,Ho\n", "could both be the prompt"),
        ("csv", 'prompt,reference\n"a\nb",c\nHi, you,Ho\n', "line 4: expected 2 cells, found 3"),
        ("csv", "prompt,reference\nHi,Ho\nExported on Monday\n", "line 3: expected 2 cells"),
        ("csv", 'prompt,reference\nHi,"Ho\nBye,Bye\n', "line 2: a quoted cell"),
        ("csv", "prompt,reference\n,Ho\n", "line 2: the prompt is empty"),
        ("csv", "id,prompt\na,Hi\na,Ho\n", "line 3: the id 'a' is also at line 2"),
        ("csv", "prompt,expected_tool_use\nHi,find\n", "line 2, in the expected_tool_use cell"),
        ("jsonl", f'{ONE}\n{{"prompt": }}\n', "line 2, column 12: not valid JSON"),
        ("jsonl", '{"messages": []}', "line 1: expected the prompt as text"),
        ("jsonl", '{"prompt": "Hi", "reference": ["a", "b"]}', "expected one reference"),
        ("jsonl", '"Hi"', "line 1: expected an object, found text"),
        ("xlsx", "PK", "cannot be opened as a workbook"),
        ("ods", "PK", "Save it as .xlsx or CSV"),
    ],
)
def test_refusals_name_the_line_and_the_cause(read, suffix, text, message):
    with pytest.raises(BadInput, match=rf"exam\.{suffix}.*{message}"):
        read(text, suffix)
