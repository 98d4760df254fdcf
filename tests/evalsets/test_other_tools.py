"""The files of promptfoo, DeepEval, MLflow and agents-cli are read, or refused by name."""

import csv
import io
import json

import pandas as pd
import pytest
from google.adk.events import Event

from evalkit import BadInput, ExpectedCall, Turn
from evalkit.evalsets import read_cases

FIND = ExpectedCall(name="find", args={"orderId": "A"})


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, suffix="json"):
        path = tmp_path / f"exam.{suffix}"
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return read_cases(path)

    return write_and_read


def as_csv(row):
    text = io.StringIO()
    csv.writer(text).writerows([row, row.values()])
    return text.getvalue()


def asserted(case):
    return case.assertions.model_dump(exclude_defaults=True)


def rubrics(case):
    return [each["rubric_content"]["text_property"] for each in case.facts["rubrics"]]


@pytest.mark.parametrize(
    ("cell", "assertions", "reference"),
    [
        ("contains: Hi; you", {"contains": ["Hi; you"]}, None),
        ("icontains-all:a, b", {"contains": ["a", "b"]}, None),
        ("not-icontains: sorry", {"not_contains": ["sorry"]}, None),
        ("not-contains-any: a,b", {"not_contains": ["a", "b"]}, None),
        ('not-contains-any:"2,500",salary', {"not_contains": ["2,500", "salary"]}, None),
        (r'contains-all: "a \"b\", c", "d""e"', {"contains": ['a "b", c', 'd"e']}, None),
        ("starts-with: 1.", {"regex": [r"\A1\."]}, None),
        (r"regex: \d+", {"regex": [r"\d+"]}, None),
        ("is-json", {"json_schema": {}}, None),
        ('is-json: {"type": "array"}', {"json_schema": {"type": "array"}}, None),
        ("latency(1500)", {"max_seconds": 1.5}, None),
        ("cost(0.001)", {"max_cost": 0.001}, None),
        ("equals: Paris", {"equals": "Paris"}, "Paris"),
        ("note: costs 5", {"equals": "note: costs 5"}, "note: costs 5"),
    ],
)
def test_promptfoos_expected_cell(read, cell, assertions, reference):
    (case,) = read(as_csv({"question": "Hi", "__expected": cell}), "csv")
    assert (asserted(case), case.turns[0].reference) == (assertions, reference)


def test_promptfoos_table_and_its_list_of_tests_agree(read):
    row = {"question": "Hi", "tier": "gold", "__Expected1": "contains: a", "__prefix": ""}
    row |= {"__expected2": "llm-rubric: Is kind; is short", "__expected3": "latency(2000)"}
    row |= {"__description": "Greets", "__metadata:tags[]": r"a, b\,c", "__metadata:regex": "no"}
    (case,) = read(as_csv(row), "csv")
    assert asserted(case) == {"contains": ["a"], "max_seconds": 2}
    assert (case.tags, rubrics(case)) == (["a", "b,c"], ["Is kind; is short"])
    assert case.facts.items() > {"tier": "gold", "description": "Greets", "regex": "no"}.items()
    tests = """
    - description: Greets
      vars: {question: Hi, tier: gold}
      metadata: {tags: [a, "b,c"], regex: "no"}
      assert:
        - {type: contains, value: a}
        - {type: llm-rubric, value: Is kind; is short}
        - {type: latency, threshold: 2000}
    """
    assert read(tests, "yaml") == [case]


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        ({"__expected": "javascript: output.length > 1"}, "assertion 'javascript'"),
        ({"__expected": "similar(0.8): Hi"}, "assertion 'similar'"),
        ({"__expected": "contains-any: a,b"}, "assertion 'contains-any'"),
        ({"__expected": "not-equals: a"}, "assertion 'not-equals'"),
        ({"__expected": "is-refusal"}, "assertion 'is-refusal'"),
        ({"__expected": "contains:"}, "'contains' needs a value"),
        ({"__expected": "latency: 100"}, "'latency' needs a threshold"),
        ({"__expected": "file://check.py"}, "fill in 'file://'"),
        ({"__expected": "contains: {{city}}"}, "fill in '{{city}}'"),
        ({"__expected": 'not-contains-any: "a,b'}, "item that does not end at a comma"),
        ({"__expected": "not-contains-any: ,"}, "needs a value"),
        ({"__expcted": "contains: a"}, "'__expcted'"),
        ({"__threshold": "0.5"}, "'__threshold'"),
        ({"__prefix": "Be brief."}, "'__prefix'"),
    ],
)
def test_what_only_promptfoo_can_do_is_refused_by_name(read, cells, named):
    with pytest.raises(BadInput, match=rf"line 2: promptfoo.*{named}"):
        read(as_csv({"question": "Hi", **cells}), "csv")


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({"options": {"transform": "x"}}, "'options'"),
        ({"assert": [{"type": "contains", "value": "a", "weight": 0}]}, "'weight'"),
        ({"assert": [{"type": "not-contains", "value": ["a", "b"]}]}, "'not-contains' takes one"),
        ({"assert": {"type": "contains"}}, "'assert'"),
    ],
)
def test_a_promptfoo_test_is_held_to_the_same(read, more, named):
    with pytest.raises(BadInput, match=f"item 1: promptfoo's {named}"):
        read([{"vars": {"question": "Hi"}, **more}])


def test_deepevals_goldens(read):
    calls = [{"name": "find", "description": None, "inputParameters": FIND.args, "output": "late"}]
    golden = {"input": "Late?", "actual_output": "No", "expected_output": "Yes", "context": None}
    (case,) = read([golden | {"expected_tools": calls}])
    turn = case.turns[0]
    assert (turn.user, turn.reference, turn.calls) == ("Late?", "Yes", [FIND])
    assert (turn.recorded[0].response, case.facts) == ("late", {"actual_output": "No"})
    assert read(as_csv(golden | {"expected_tools": json.dumps(calls)}), "csv") == [case]
    (named,) = read(as_csv({"input": "Hi", "expected_tools": "find; refund"}), "csv")
    assert named.turns[0].calls == [ExpectedCall(name=n, any_args=True) for n in ("find", "refund")]


@pytest.mark.parametrize("said", ["Where?", [{"type": "text", "text": "Where?"}]])
@pytest.mark.parametrize("target", ["Here", ["Here"]])
def test_inspects_sample_of_one_message(read, said, target):
    sample = {"input": [{"role": "user", "content": said}], "target": target, "metadata": {"n": 1}}
    assert read(sample, "jsonl")[0].turns == [Turn(user="Where?", reference="Here")]


def test_mlflows_records(read):
    expectations = {
        "expected_response": "Yes",
        "expected_tool_calls": [{"name": "find", "arguments": FIND.args}],
        "guidelines": "Is kind; is short",
        "expected_facts": ["It is late"],
        "fact:tone": "calm",
    }
    record = {"inputs": {"tier": "gold", "question": "Late?"}, "outputs": "No"}
    record |= {"expectations": expectations, "tags": {"team": "cards"}}
    (case,) = read(record, "jsonl")
    assert case.turns == [Turn(user="Late?", reference="Yes", calls=[FIND])]
    assert rubrics(case) == ["Is kind; is short", "The answer states or implies this: It is late"]
    assert case.facts.items() > {"tier": "gold", "outputs": "No", "tone": "calm"}.items()
    assert case.tags == ["team:cards"]
    assert read(pd.DataFrame([record]).to_csv(), "csv") == read([record]) == [case]


@pytest.mark.parametrize("inputs", [{"q": "Hi"}, {"messages": [{"role": "user", "content": "Hi"}]}])
def test_mlflows_only_input_is_the_prompt(read, inputs):
    assert read([{"inputs": inputs}])[0].turns == [Turn(user="Hi")]


@pytest.mark.parametrize("key", ["inputs", "vars"])
def test_a_row_with_its_own_prompt_is_no_other_tools(read, key):
    (case,) = read({"question": "Hi", key: {"n": 1}}, "jsonl")
    assert (case.turns[0].user, case.facts) == ("Hi", {key: {"n": 1}})


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ({"scenario": "Haggle", "expected_outcome": "A deal"}, "DeepEval's conversational"),
        ({"trace": "{}", "expectations": "{}"}, "MLflow's traces"),
        ({"inputs": {"messages": [{}, {}]}}, "MLflow's inputs.messages"),
        ({"inputs": {"q": "Hi"}, "expectations": {"tone": "calm"}}, "rename it 'fact:tone'"),
        ({"input": [{"role": "system"}, {"role": "user"}]}, "has a system message"),
        ({"input": [{"role": "user", "content": "Hi"}] * 2}, "For several turns"),
        ({"input": [{"role": "user", "content": " "}]}, "the prompt is empty"),
        ({"input": "Which?", "choices": ["tea", "milk"], "target": "A"}, "Inspect's 'choices'"),
        ({"input": "Hi", "metadata": {"must_not_say": "no"}}, "'must_not_say' under 'metadata'"),
        ({"inputs": {"a": 1, "b": 2}}, "expected a 'prompt'.*found 'a', 'b'"),
        (
            {"inputs": {"q": "Hi"}, "expectations": {"expected_retrieved_context": [{}]}},
            "MLflow's 'expected_retrieved_context'",
        ),
        ({"input": "Hi", "expected_tools": [{"name": "a", "args": {}, "arguments": {}}]}, "'args'"),
    ],
)
def test_other_constructs_are_refused_by_name(read, row, named):
    with pytest.raises(BadInput, match=f"item 1.*{named}"):
        read([row])


def content(role, text):
    return {"role": role, "parts": [{"text": text}]}


def history(*events):
    return {"agent_data": {"agents": {}, "turns": [{"turn_index": 0, "events": list(events)}]}}


ASK = {"author": "user", "content": content("user", "Late?")}
REPLY = {"author": "shop", "content": content("model", "Which order?")}
PROMPT = {"prompt": content("user", "Hi")}


def test_an_agents_cli_dataset(read):
    kind = {"rubric_id": "kind", "content": {"property": {"description": "Is kind."}}}
    single = PROMPT | {"eval_case_id": "hi", "reference": {"response": content("model", "Hello")}}
    single |= {"rubric_groups": {"tone": {"rubrics": [kind]}}, "context": "FAQ", "responses": []}
    continued = history({"author": "user", "state_delta": {"cartId": 7}}, ASK, REPLY, ASK, ASK)
    scenario = {"starting_prompt": "Hi", "conversation_plan": "Haggle."}
    written = [single | {"evalkit": {"tags": ["a"]}}, continued, {"userScenario": scenario}]
    hi, later, played = read({"eval_cases": written})
    assert (hi.id, hi.turns, hi.tags) == ("hi", [Turn(user="Hi", reference="Hello")], ["a"])
    assert (rubrics(hi), hi.facts.keys()) == (["Is kind."], {"context", "rubrics"})
    assert (later.state, later.events) == ({"cartId": 7}, [ASK, REPLY])
    assert later.turns == [Turn(user="Late?")] * 2
    assert Event.model_validate(later.events[1]).content.parts[0].text == "Which order?"
    assert played.scenario == scenario
    assert read({"eval_cases": [continued]})[0].id == later.id


@pytest.mark.parametrize(
    ("case", "named"),
    [
        (history(ASK, REPLY), "agents-cli's trace"),
        (PROMPT | history(ASK), "agents-cli's trace"),
        (PROMPT | {"system_instruction": content("user", "x")}, "'system_instruction'"),
        (PROMPT | {"session_input": {"state": {}}}, "'state_delta'"),
        (PROMPT | {"reference": content("model", "Hello")}, "reference: unknown key 'role'"),
        (PROMPT | {"refrence": {}}, "Did you mean 'reference'"),
    ],
)
def test_what_a_dataset_cannot_mean_here_is_refused_by_name(read, case, named):
    with pytest.raises(BadInput, match=rf"eval_cases\[0\].*{named}"):
        read({"eval_cases": [case]})
