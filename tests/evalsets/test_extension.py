"""What a case of an evalset holds beyond its conversation: tags, assertions, stubs and more."""

import json

import pytest
from google.adk.evaluation.eval_set import EvalSet

from evalkit import BadInput
from evalkit.core.case import fingerprint
from evalkit.evalsets import read_cases, to_evalset

ASSERT = {
    "contains": ["5-7 days"],
    "not_contains": ["guarantee"],
    "approx": [{"value": 45, "tolerance": 0.5}],
    "equals": "Yes",
    "regex": [r"\d+"],
    "json_schema": {},
    "max_seconds": 2.5,
    "max_tokens": 100,
    "max_cost": 0.0,
}
OURS = {
    "tags": ["billing", "2026"],
    "critical": True,
    "confirm": "reject",
    "assert": ASSERT,
    "forbidden": [],
    "tools": {"refund": [{"when": {"orderId": "A"}, "raises": "declined"}, {"returns": None}]},
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(ours=None, steps=(None,), **more):
        said = {"parts": [{"text": "Hi"}]}
        turns = [{"user_content": said, "intermediate_data": each} for each in steps]
        return save(
            {"eval_cases": [{"eval_id": "a", "conversation": turns, "evalkit": ours, **more}]}
        )

    def save(data):
        (tmp_path / "a.evalset.json").write_text(json.dumps(data))
        return read_cases(tmp_path / "a.evalset.json")[0]

    write_and_read.save = save
    return write_and_read


def test_every_key_is_read_and_written_back(read, tmp_path):
    (tmp_path / "bill.pdf").write_bytes(b"%PDF")
    case = read(OURS | {"artifacts": {"invoice": "bill.pdf"}}, session_input={"sessionId": "s1"})
    assert (case.tags, case.critical, case.confirm) == (["billing", "2026"], True, "reject")
    assert case.assertions.model_dump() == ASSERT
    assert case.tools["refund"][0].when == {"orderId": "A"}
    assert case.session_id == "s1"
    written = to_evalset("shop", [case])
    artifacts = {"invoice": str(tmp_path / "bill.pdf")}
    assert written["eval_cases"][0]["evalkit"] == OURS | {"artifacts": artifacts}
    assert read.save(written) == case
    EvalSet.model_validate(written)


def test_one_value_stands_for_a_list(read):
    case = read({"tags": "billing", "assert": {"notContains": 42, "_why": "policy"}})
    assert (case.tags, case.assertions.not_contains) == (["billing"], ["42"])
    assert read({"assert": {"contains": []}}).assertions is None


@pytest.mark.parametrize(
    ("ours", "message"),
    [
        ({"assertions": {}}, "evalkit: unknown key 'assertions'. Did you mean 'assert'"),
        ({"assert": {"contain": "a"}}, "evalkit.assert: unknown key 'contain'. Did you mean"),
        ({"assert": [{"type": "contains"}]}, "evalkit.assert: expected an object, found a list"),
        ({"assert": {"contains": [" "]}}, "blank text checks nothing"),
        ({"assert": {"regex": "(a"}}, "not a regular expression"),
        ({"assert": {"json_schema": {"type": "text"}}}, "not a JSON Schema"),
        ({"assert": {"max_seconds": -1}}, "max_seconds cannot be -1"),
        ({"assert": {"max_tokens": True}}, "max_tokens cannot be True"),
        ({"critical": "no"}, "critical: expected true or false"),
        ({"tags": [["a"]]}, "tags: expected a list of names"),
        ({"confirm": "aprove"}, "Did you mean 'approve'"),
        ({"tools": {"find": "late"}}, "evalkit.tools: the stub of 'find'"),
        ({"artifacts": {"a": "gone.pdf"}}, "evalkit.artifacts: cannot read the artifact"),
    ],
)
def test_refusals_name_the_place_and_the_cause(read, ours, message):
    with pytest.raises(BadInput, match=rf"eval_cases\[0\].*{message}"):
        read(ours)


def test_tags_outside_evalkit_are_named(read, capsys):
    assert not read(tags=["a"]).tags
    assert "'tags' has no effect. Put it under 'evalkit'" in capsys.readouterr().err


def find(order, **more):
    return {"name": "find", "args": {"order": order}, **more}


def found(status, **more):
    return {"name": "find", "response": {"status": status}, **more}


def test_recorded_responses_get_the_arguments_of_their_calls(read):
    in_events = {"content": {"parts": [{"functionResponse": found("paid", id="c")}]}}
    steps = [
        {
            "tool_uses": [find(1), find(2)],
            "tool_responses": [found("a"), {}, found("b"), found("c")],
        },
        {"tool_uses": [find(3, id="c"), find(4, id="d")], "toolResponses": [found("d", id="d")]},
        {"invocation_events": [in_events]},
    ]
    case = read(steps=steps)
    pairs = [[(r.args, r.response["status"]) for r in turn.recorded] for turn in case.turns]
    assert pairs == [
        [({"order": 1}, "a"), ({"order": 2}, "b"), (None, "c")],
        [({"order": 4}, "d")],
        [({"order": 3}, "paid")],
    ]
    written = to_evalset("shop", [case])
    assert read.save(written) == case
    EvalSet.model_validate(written)


def test_the_older_formats_mock_output_is_a_recorded_response(read):
    calls = [{"tool_name": "find", "tool_input": {"n": 1}, "mock_tool_output": 0}]
    (recorded,) = read.save([{"query": "Hi", "expected_tool_use": calls}]).turns[0].recorded
    assert (recorded.name, recorded.args, recorded.response) == ("find", {"n": 1}, 0)


def test_only_what_decides_a_verdict_makes_another_case(read, tmp_path):
    plain = read(steps=[{"tool_uses": [find(1)]}])
    steps = [{"tool_uses": [find(1)], "tool_responses": [found("late")]}]
    recorded = read(steps=steps, session_input={"session_id": "s1"})
    assert fingerprint([plain]) == fingerprint([recorded])
    assert read().grading_key == read(session_input={"session_id": "s1"}).grading_key
    assert plain.question != recorded.question

    assert read().grading_key == read({"tags": ["a"], "critical": True}).grading_key
    one, other = read({"assert": {"contains": "a"}}), read({"assert": {"contains": "b"}})
    assert fingerprint([one]) != fingerprint([other])
    assert one.grading_key != other.grading_key
    assert one.question == other.question != read({"confirm": "reject"}).question

    for name, content in {"a": "same", "b": "same", "c": "other"}.items():
        (tmp_path / name).write_text(content)
    a, b, c = (fingerprint([read({"artifacts": {"bill": name}})]) for name in "abc")
    assert a == b != c
