"""Expected calls and arguments under a key that evalkit does not read are never lost unsaid."""

import csv
import json

import pytest

from evalkit import BadInput
from evalkit.evalsets import read_cases
from support.own import case, evalset

ARGS = {"order": "A"}
FIND = {"tool_name": "find", "tool_input": ARGS}


def read(folder, form, calls, **more):
    turn = {"query": "Hi", "expected_tool_use": calls, **more}
    path = folder / f"exam.{form}"
    if form == "csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([turn, ["Hi", *map(json.dumps, [calls, *more.values()])]])
    else:
        shapes = {"jsonl": turn, "test.json": [turn], "json": [{"name": "a", "data": [turn]}]}
        path.write_text(json.dumps(shapes[form]))
    return read_cases(path)[0].turns[0].calls


@pytest.mark.parametrize("form", ["csv", "jsonl", "test.json", "json"])
@pytest.mark.parametrize(
    ("key", "value", "read_too"),
    [
        ("input_parameters", ARGS, {}),
        ("with", json.dumps(ARGS), {}),
        ("order", "A", {}),
        ("amount", 0, {}),
        ("payload", ARGS, {"tool_input": {}}),
        ("expectedArgs", ARGS, {"tool_input": {"user": 1}}),
    ],
)
def test_arguments_under_another_key_are_refused(tmp_path, form, key, value, read_too):
    with pytest.raises(BadInput, match=f"unknown key '{key}'.*'tool_input'"):
        read(tmp_path, form, [{"tool_name": "find", key: value, **read_too}])


def test_notes_and_outputs_beside_a_call_are_still_read(tmp_path):
    bare = {"tool_name": "list", "mock_tool_output": {"n": 1}, "_why": "first", "description": "x"}
    calls = read(tmp_path, "test.json", [bare, FIND | {"owner": "Ana"}], actual_tool_use=[FIND])
    assert [(call.name, call.args) for call in calls] == [("list", {}), ("find", ARGS)]


def with_event(event):
    one = case()
    one["conversation"][0]["intermediate_data"] = {"invocation_events": [event]}
    return evalset(one)


@pytest.mark.parametrize(
    ("data", "key"),
    [
        ([{"query": "Hi", "expected_trajectory": [FIND]}], "expected_trajectory"),
        ([{"query": "Hi", "expected_tool_use": [], "expected_args": ARGS}], "expected_args"),
        ([{"name": "a", "data": [{"query": "Hi"}], "expected_tools": []}], "expected_tools"),
        (evalset(case(expectedToolUse=[FIND])), "expectedToolUse"),
        (evalset(case(calls=[{"name": "find", "arguments": ARGS}])), "arguments"),
        (with_event({"author": "a", "function_call": {"name": "find"}}), "function_call"),
    ],
)
def test_calls_in_the_wrong_place_are_refused(tmp_path, data, key):
    (tmp_path / "exam.json").write_text(json.dumps(data))
    with pytest.raises(BadInput, match=f"unknown key '{key}'"):
        read_cases(tmp_path / "exam.json")


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_column_of_arguments_is_refused(tmp_path, form):
    with pytest.raises(BadInput, match=r"'Expected args' reads like .* 'expected_tool_use'"):
        read(tmp_path, form, [FIND], **{"Expected args": ARGS, "team": "cards"})
