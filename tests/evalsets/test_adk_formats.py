"""Evalsets in ADK's formats, held to ADK's own loader."""

import copy
import json
import subprocess
import sys

import pytest
from google.adk.evaluation import eval_case
from google.adk.evaluation.conversation_scenarios import ConversationScenario
from google.adk.evaluation.eval_rubrics import Rubric
from google.adk.evaluation.eval_set import EvalSet
from google.adk.evaluation.local_eval_sets_manager import load_eval_set_from_file
from google.adk.evaluation.simulation.pre_built_personas import get_default_persona_registry
from google.genai import types
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit import BadInput, Case, ExpectedCall, Turn
from evalkit.evalsets import adk, read_cases, to_evalset

RUBRIC = {"rubric_id": "polite", "rubric_content": {"text_property": "It is polite."}}
FIND = {"name": "find", "args": {"orderId": 12, "ship_to": {"zipCode": None}}}
PHOTO = {"inline_data": {"mime_type": "image/png", "data": "aGk="}}
SCENARIO = {"starting_prompt": "Hi", "conversation_plan": "Haggle.", "user_persona": "NOVICE"}


def said(*parts):
    return {"parts": [{"text": part} if isinstance(part, str) else part for part in parts]}


EVALSET = {
    "eval_set_id": "shop",
    "eval_cases": [
        {
            "eval_id": "orders/注文 1",
            "conversation": [
                {
                    "user_content": said("Où est ma commande ?"),
                    "final_response": said({"text": "Hm.", "thought": True}, "Shipped.", "Bye."),
                    "intermediate_data": {"tool_uses": [FIND]},
                },
                {
                    "user_content": said("And this?", PHOTO),
                    "intermediate_data": {
                        "invocation_events": [
                            {"author": "shop", "content": said("Wait.", {"function_call": FIND})},
                            {"author": "shop"},
                            {
                                "author": "shop",
                                "content": said(
                                    {"function_call": {"name": "adk_request_confirmation"}},
                                    {"function_call": {"name": "adk_request_credential"}},
                                ),
                            },
                        ]
                    },
                    "rubrics": [RUBRIC],
                },
                {"user_content": said("Thanks"), "intermediate_data": {"tool_uses": []}},
                {"user_content": said("Bye")},
            ],
            "session_input": {"app_name": "shop", "user_id": "u1", "state": {"cartId": 7}},
            "final_session_state": {"lastOrder": 12},
            "rubrics": [RUBRIC],
            "evalkit": {"match": "IN_ORDER", "forbidden": ["refund"], "facts": {"bornOn": 1}},
            "owner": "billing",
        },
        {"eval_id": "haggler", "conversation_scenario": SCENARIO, "final_session_state": {}},
    ],
}
CASES = [
    Case(
        id="orders/注文 1",
        turns=[
            Turn(user="Où est ma commande ?", reference="Shipped.\nBye.", calls=[FIND]),
            Turn(user="And this?", calls=[FIND], parts=[{"text": "And this?"}, PHOTO]),
            Turn(user="Thanks", calls=[]),
            Turn(user="Bye"),
        ],
        state={"cartId": 7},
        user_id="u1",
        final_state={"lastOrder": 12},
        match="IN_ORDER",
        forbidden=["refund"],
        facts={"bornOn": 1, "rubrics": [RUBRIC], "turn_rubrics": [[], [RUBRIC], [], []]},
    ),
    Case(id="haggler", turns=[], scenario=SCENARIO),
]
OLD_TURN = {
    "query": "Where is it?",
    "reference": "Shipped.",
    "expected_tool_use": [{"tool_name": "find", "tool_input": FIND["args"]}],
}


@pytest.fixture
def save(tmp_path):
    def write(data, name="shop.evalset.json"):
        (tmp_path / name).write_text(json.dumps(data), encoding="utf-8")
        return tmp_path / name

    return write


def test_reads_every_part_of_a_case(save):
    assert read_cases(save(EVALSET)) == CASES


@pytest.mark.parametrize("by_alias", [False, True])
@pytest.mark.parametrize("exclude_defaults", [False, True])
def test_reads_what_adk_writes(save, by_alias, exclude_defaults):
    written = EvalSet.model_validate(EVALSET).model_dump(
        mode="json", by_alias=by_alias, exclude_defaults=exclude_defaults
    )
    key = "evalCases" if by_alias else "eval_cases"
    orders, haggler = read_cases(save({key: written["eval_cases"]}))
    assert orders == CASES[0]
    assert ConversationScenario(**haggler.scenario) == ConversationScenario(**SCENARIO)
    assert "behavior_instructions" in haggler.scenario["user_persona"]["behaviors"][0]


@pytest.mark.parametrize(
    "data",
    [
        EVALSET,
        to_evalset("shop", CASES),
        [{"name": "a", "data": [OLD_TURN], "initial_session": {"user_id": "u", "state": {"n": 1}}}],
    ],
)
def test_agrees_with_adks_loader(save, data):
    path = save(data)
    theirs = load_eval_set_from_file(str(path), "shop").eval_cases
    for case, their in zip(read_cases(path), theirs, strict=True):
        assert case.id == their.eval_id
        assert case.state == (their.session_input.state if their.session_input else {})
        for turn, invocation in zip(case.turns, their.conversation or [], strict=True):
            parts = [types.Part(**part) for part in turn.parts or [{"text": turn.user}]]
            assert parts == invocation.user_content.parts
            calls = eval_case.get_all_tool_calls(invocation.intermediate_data)
            assert (turn.calls or []) == [ExpectedCall(name=c.name, args=c.args) for c in calls]


@pytest.mark.parametrize(
    ("shape", "model"),
    [
        (adk.TURN, eval_case.Invocation),
        (adk.SESSION, eval_case.SessionInput),
        (adk.CONTENT, types.Content),
        (adk.PART, types.Part),
        (adk.CALL, types.FunctionCall),
        (adk.RUBRIC, Rubric),
        (adk.SCENARIO, ConversationScenario),
    ],
)
def test_knows_the_keys_that_adk_knows(shape, model):
    assert {*shape.keys, *shape.unused} == set(model.model_fields)


def test_knows_the_personas_that_adk_knows():
    personas = get_default_persona_registry().get_registered_personas()
    assert set(adk.PERSONAS) == {persona.id for persona in personas}


def test_does_not_import_adk():
    code = (
        "import sys, evalkit_worlds.evalset;"
        "sys.exit('google.adk' in sys.modules or 'google.genai' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


words = st.text(min_size=1, max_size=8).filter(str.strip)
objects = st.dictionaries(words, st.none() | st.integers() | words | st.lists(words), max_size=2)
turns = st.builds(
    Turn,
    user=words,
    reference=st.none() | words,
    calls=st.none() | st.lists(st.builds(ExpectedCall, name=words, args=objects), max_size=2),
)
any_case = st.builds(
    Case,
    id=words,
    turns=st.lists(turns, min_size=1, max_size=3),
    state=objects,
    user_id=words,
    final_state=objects.map(lambda state: state or None),
    match=st.sampled_from([None, "EXACT", "ANY_ORDER"]),
    forbidden=st.none() | st.lists(words, max_size=2),
    facts=objects,
)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(any_case)
def test_cases_survive_a_round_trip(tmp_path_factory, case):
    path = tmp_path_factory.getbasetemp() / "round.evalset.json"
    text = json.dumps(to_evalset("shop", [case, *CASES]))
    path.write_text(text)
    assert read_cases(path) == [case, *CASES]
    assert EvalSet.model_validate_json(text).eval_cases[0].eval_id == case.id


def test_comments_change_nothing(save):
    data = json.loads(json.dumps(EVALSET), object_hook=lambda each: {"_comment": "x", **each})
    assert read_cases(save(data)) == CASES


@pytest.mark.parametrize(
    "start",
    [
        {"initial_session": {"state": {"cartId": 7}}},
        {"initialState": {"cartId": 7}},
        {"initial_state": {"session": {"cartId": 7}}},
    ],
)
def test_older_formats_keep_their_initial_state(save, start):
    turns = [Turn(user="Where is it?", reference="Shipped.", calls=[FIND]), Turn(user="Bye")]
    expected = [Case(id="shop", turns=turns, state={"cartId": 7})]
    bye = {"query": "Bye", "reference": ""}
    assert read_cases(save([{"name": "shop", "data": [OLD_TURN, bye], **start}])) == expected
    assert read_cases(save([OLD_TURN | start, bye], "shop.test.json")) == expected


def test_a_flat_list_takes_the_session_file_beside_it(save):
    save({"user_id": "u1", "state": {"n": 1}}, "initial.session.json")
    (case,) = read_cases(save([OLD_TURN]))
    assert (case.user_id, case.state) == ("u1", {"n": 1})


@pytest.mark.parametrize(
    ("key", "typo", "place"),
    [
        ("eval_cases", "eval_case", "json:"),
        ("final_session_state", "final_sesion_state", "eval_cases[0]:"),
        ("final_session_state", "final_state", "eval_cases[0]:"),
        ("session_input", "sessionInputs", "eval_cases[0]:"),
        ("state", "states", "eval_cases[0].session_input:"),
        ("evalkit", "eval_kit", "eval_cases[0]:"),
        ("forbidden", "forbiden", "eval_cases[0].evalkit:"),
        ("final_response", "expected", "conversation[0]:"),
        ("tool_uses", "tool_use", "conversation[0].intermediate_data:"),
        ("args", "arguments", "tool_uses[0]:"),
        ("content", "contents", "invocation_events[0]:"),
        ("function_call", "function_cal", "invocation_events[0].content.parts[1]:"),
    ],
)
def test_a_misspelt_key_is_named_with_its_place(save, key, typo, place):
    data = json.loads(json.dumps(EVALSET).replace(f'"{key}"', f'"{typo}"'))
    with pytest.raises(BadInput) as refusal:
        read_cases(save(data))
    assert f"{place} unknown key {typo!r}" in str(refusal.value)
    assert key in str(refusal.value)


def changed(**keys):
    data = copy.deepcopy(EVALSET)
    data["eval_cases"][0].update(keys)
    return data


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "has no cases"),
        ({"eval_cases": []}, "has no cases"),
        ({"eval_set_id": "a"}, "expected the key 'eval_cases'"),
        ({"criteria": {}}, "not an ADK evalset: its top level has the keys 'criteria'"),
        ([{"ask": "Hi", "want": []}], "its first item has the keys 'ask', 'want'"),
        (["Hi"], "its first item is text"),
        ([{"query": "Hi", "expected_output": "Ho"}], "Did you mean 'reference'"),
        ([{"query": "Hi", "expected_tool_uses": []}], "Did you mean 'expected_tool_use'"),
        ([OLD_TURN, OLD_TURN | {"initial_state": {}}], "only its first turn"),
        ([{"name": "a", "data": []}], "one turn or more"),
        (changed(eval_id="haggler"), r"eval_cases\[1\]: the id 'haggler' is also at eval_cases"),
        (changed(evalId="b"), "are the same key"),
        (changed(conversation=[]), "expected either"),
        (changed(conversation_scenario=SCENARIO), "expected either"),
        (changed(conversation="Hi"), "conversation: expected a list, found text"),
        (changed(conversation=[{"user_content": "Hi"}]), "expected an object, found text"),
        (changed(conversation=[{}]), "expected 'user_content'"),
        (changed(evalkit={"match": "exact"}), "Did you mean 'EXACT'"),
        (changed(session_input={"events": [{}]}), "cannot start with earlier events"),
        (
            changed(conversation=None, conversation_scenario=SCENARIO | {"user_persona": "NOVIS"}),
            "Did you mean 'NOVICE'",
        ),
    ],
)
def test_refusals_name_the_file_and_the_cause(save, data, message):
    with pytest.raises(BadInput, match=rf"shop\.evalset\.json.*{message}"):
        read_cases(save(data))
