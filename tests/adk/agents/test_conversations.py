"""Scenarios that a simulated user plays, and sessions that begin with earlier events."""

import pytest

from evalkit.evalsets import read_cases, to_evalset
from support.own import case, evalset, examine, transcripts, write
from support.server import Blocked, Status

SCENARIO = {
    "eval_id": "a",
    "conversation_scenario": {"starting_prompt": "Hi", "conversation_plan": "Ask for tea."},
    "final_session_state": {"open": True},
    "session_input": {"state": {"open": True}},
}


def play(evalkit, *arguments, **config):
    criteria = {"criteria": {"response_match_score": 1}, "user_simulator_config": config}
    return examine(evalkit, {"test_config.json": criteria}, *arguments, cases=[SCENARIO])


def user_says(*replies):
    due = iter(replies)
    return lambda request: "Hello." if request.system else next(due)


@pytest.mark.oldest_adk
def test_a_simulated_user_follows_the_plan_to_its_end(evalkit, server):
    server.brain = user_says("Tea, please.", "</finished>")
    ran = play(evalkit, *server.as_openai)
    assert ran.code == 0, ran.out
    assert [turn.user for turn in transcripts(ran)[0].turns] == ["Hi", "Tea, please."]
    assert ran.report["model"]["roles"]["user"]["calls"] == 2
    assert all(text in server.requests[1].text for text in ("Ask for tea.", "user: Hi", "Hello."))


def test_the_criteria_choose_the_users_model_and_turns(evalkit, server):
    server.brain = user_says(*["More."] * 9)
    ran = play(evalkit, model="gemini-2.5-pro", max_allowed_invocations=3)
    assert len(transcripts(ran)[0].turns) == 3
    assert [("2.5-pro" in r.path) for r in server.requests] == [False, True, False, True, False]


@pytest.mark.parametrize("reply", [Status(500), Blocked()])
def test_a_fault_of_the_users_model_is_an_error(evalkit, server, reply):
    server.brain = user_says(reply)
    ran = play(evalkit, "limits.retries=0")
    assert (ran.code, ran.statuses, len(server.requests)) == (3, {"a": "error"}, 2)
    assert transcripts(ran)[0].error.startswith("The simulated user failed")


def test_a_bad_simulator_config_is_refused_before_any_call(evalkit, server):
    ran = play(evalkit, custom_instructions="No placeholders.")
    assert (ran.code, server.requests) == (2, [])
    assert "user_simulator_config.custom_instructions" in ran.out


EVENTS = [
    {"author": "user", "content": {"role": "user", "parts": [{"text": "I like tea."}]}},
    {
        "author": "root",
        "content": {"role": "model", "parts": [{"text": "Noted."}]},
        "actions": {"stateDelta": {"likesTea": True}},
    },
]


@pytest.mark.oldest_adk
def test_earlier_events_are_the_agents_history(evalkit, server):
    remembering = case(session_input={"events": EVENTS}, final_session_state={"likesTea": True})
    assert examine(evalkit, cases=[remembering]).code == 0
    said = [each["parts"][0]["text"] for each in server.requests[0].contents]
    assert said == ["I like tea.", "Noted.", "Hi"]


def test_earlier_events_are_written_back_and_set_a_case_apart(tmp_path):
    write(tmp_path, {"in.json": evalset(case(session_input={"events": EVENTS}), case("b"))})
    first, second = read_cases(tmp_path / "in.json")
    write(tmp_path, {"out.json": to_evalset("exam", [first])})
    assert read_cases(tmp_path / "out.json")[0].events == EVENTS
    assert first.question != second.question


def test_an_event_that_adk_cannot_read_is_refused(evalkit, server):
    events = [{"author": "user", "timestamp": "noon"}]
    ran = examine(evalkit, cases=[case(session_input={"events": events})])
    assert (ran.code, server.requests) == (2, [])
    assert "session_input.events of 'a'. timestamp" in ran.out
