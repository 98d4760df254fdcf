from google.adk.evaluation.eval_case import Invocation, get_all_tool_calls_with_responses

from evalkit import Case, Exchange, ExpectedCall, ToolCall, Transcript, Turn
from evalkit.adk.invocations import (
    actual_invocations,
    expected_invocations,
    scenario_of,
    transcript_of,
)
from evalkit.core.transcript import ModelCall

CASE = Case(id="c", turns=[Turn(user="q", reference="a", calls=[ExpectedCall(name="f")])])
CALLS = [
    ToolCall(name="f", args={"n": 1}, result={"got": 1}, agent="root", started=2, ended=5),
    ToolCall(name="inner", agent="helper", nested=True, started=3.5, ended=4),
    ToolCall(name="f", args={"n": 2}, result={"got": 2}, agent="root", started=6, ended=7),
]
THOUGHT_ALOUD = [
    ModelCall(model="m", agent="root", text="Looking.", started=1, ended=2),
    ModelCall(model="m", agent="helper", text="Inside.", started=3, ended=3.5),
    ModelCall(model="m", agent="root", text="Done.", started=8, ended=9),
]
TRANSCRIPT = Transcript(
    turns=[Exchange(user="q", response="Done.", tool_calls=CALLS, model_calls=THOUGHT_ALOUD)]
)


def test_an_attempt_looks_as_it_would_to_adk():
    (invocation,) = actual_invocations(CASE, TRANSCRIPT)
    pairs = get_all_tool_calls_with_responses(invocation.intermediate_data)
    assert [(call.args["n"], response.response["got"]) for call, response in pairs] == [
        (1, 1),
        (2, 2),
    ]
    contents = [event.content for event in invocation.intermediate_data.invocation_events]
    assert [c.parts[0].text for c in contents if c] == ["Looking.", None, None, None, None]
    assert (invocation.final_response.parts[0].text, invocation.duration) == ("Done.", 8)


def test_an_agent_in_a_parallel_branch_is_not_taken_for_a_tool():
    calls = [
        ModelCall(model="m", agent="root", tools=[], started=1, ended=2),
        ModelCall(model="m", agent="twin", tools=[], instruction="First.", started=1, ended=2.5),
        ModelCall(model="m", agent="twin", tools=[], text="Meanwhile.", started=3, ended=4),
        ModelCall(model="m", agent="helper", tools=[], text="Inside.", started=3, ended=4),
    ]
    turn = Exchange(user="q", response="Done.", tool_calls=CALLS[:1], model_calls=calls)
    (invocation,) = actual_invocations(CASE, Transcript(turns=[turn]))
    agents = invocation.app_details.agent_details
    assert {name: each.instructions for name, each in agents.items()} == {
        "root": "",
        "twin": "First.",
    }
    assert "Meanwhile." in invocation.model_dump_json()
    assert "Inside." not in invocation.model_dump_json()


def test_an_attempt_survives_the_trip_through_adks_json():
    (invocation,) = actual_invocations(CASE, TRANSCRIPT)
    back = transcript_of([Invocation.model_validate_json(invocation.model_dump_json())])
    assert (back.turns[0].user, back.response) == ("q", "Done.")
    kept = [call.model_copy(update={"started": 0, "ended": 0}) for call in CALLS if not call.nested]
    assert back.tool_calls == kept


def test_results_without_ids_are_paired_in_order():
    steps = {
        "tool_uses": [{"name": "f"}, {"name": "f"}, {"name": "g"}],
        "tool_responses": [{"name": "f", "response": {"n": n}} for n in (1, 2)],
    }
    invocation = Invocation(user_content={"parts": [{"text": "q"}]}, intermediate_data=steps)
    results = [call.result for call in transcript_of([invocation]).tool_calls]
    assert results == [{"n": 1}, {"n": 2}, None]


def test_no_expectation_stays_apart_from_an_empty_one():
    case = Case(id="c", turns=[Turn(user="q"), Turn(user="q", calls=[])])
    silent, empty = expected_invocations(case)
    assert (silent.final_response, silent.intermediate_data) == (None, None)
    assert empty.intermediate_data.tool_uses == []


def test_a_scenario_has_actual_turns_and_no_expected_ones():
    case = Case(id="c", turns=[], scenario={"starting_prompt": "q", "conversation_plan": "p"})
    assert expected_invocations(case) is None
    assert scenario_of(case).conversation_plan == "p"
    assert actual_invocations(case, TRANSCRIPT)[0].user_content.parts[0].text == "q"
