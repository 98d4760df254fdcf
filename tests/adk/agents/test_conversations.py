"""Scenarios that a simulated user plays, and sessions that begin with earlier events."""

import asyncio

import pytest
from google.adk.evaluation.conversation_scenarios import ConversationScenario
from google.adk.evaluation.simulation.llm_backed_user_simulator import (
    LlmBackedUserSimulator,
    LlmBackedUserSimulatorConfig,
)
from google.adk.events import Event

from evalkit._util import adk_version
from evalkit.evalsets import read_cases, to_evalset
from support.own import case, evalset, examine, source, transcripts, write
from support.server import Blocked, Call, CutOff, Status

SCENARIO = {
    "eval_id": "a",
    "conversation_scenario": {"starting_prompt": "Hi", "conversation_plan": "Ask for tea."},
    "final_session_state": {"open": True},
    "session_input": {"state": {"open": True}},
}


def play(evalkit, *arguments, **config):
    criteria = {"criteria": {"response_match_score": 1}, "user_simulator_config": config}
    return examine(evalkit, {"test_config.json": criteria}, *arguments, cases=[SCENARIO])


def is_to_user(request):
    return not request.system or "Simulated User" in request.system


def user_says(*replies, agent="Hello."):
    due = iter(replies)
    return lambda request: next(due) if is_to_user(request) else agent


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
    assert [("2.5-pro" in r.path) for r in server.requests] == [False, True] * 3
    assert ran.code == 1
    assert "max_allowed_invocations" in transcripts(ran)[0].fault


def test_a_conversation_that_is_cut_off_has_failed(evalkit, server):
    server.brain = user_says(*["More."] * 20)
    ran = play(evalkit)
    assert (ran.statuses, len(transcripts(ran)[0].turns)) == ({"a": "failed"}, 20)
    assert "cut off after 20 turns (limits.turns)" in ran.out


def test_a_conversation_may_end_on_its_last_turn(evalkit, server):
    server.brain = user_says("More.", "</finished>")
    assert play(evalkit, "limits.turns=2").statuses == {"a": "passed"}


def test_a_farewell_after_the_last_turn_is_heard_and_fails_nobody(evalkit, server):
    server.brain = user_says("More.", "Thanks, bye! </finished>")
    ran = play(evalkit, "limits.turns=2")
    assert ran.statuses == {"a": "passed"}
    assert ran.report["cases"][0]["asked"] == ["Hi", "More.", "Thanks, bye!"]


def test_the_reports_show_the_users_goal(evalkit, server):
    server.brain = user_says("</finished>")
    ran = play(evalkit)
    goal = ran.report["cases"][0]["goal"]
    assert goal and f">{goal}</dd>" in (ran.folder / "report.html").read_text("utf-8")


def test_fixed_turns_have_no_limit(evalkit, server):
    long = case()
    long["conversation"] *= 3
    assert examine(evalkit, None, "limits.turns=1", cases=[long]).statuses == {"a": "passed"}


def test_a_message_that_signs_off_reaches_the_agent(evalkit, server):
    server.brain = user_says("Yes, go ahead. </finished>")
    ran = play(evalkit)
    assert (ran.code, len(server.requests)) == (0, 3)
    assert server.requests[-1].text == "Yes, go ahead."


THINKS_ALOUD = "Step 1: Analyze. The Conversation Plan says to ask for tea."


WHICH = "Could you please tell me which tea you would like?"


@pytest.mark.parametrize("astray", [THINKS_ALOUD, CutOff(THINKS_ALOUD), f"I am sorry. {WHICH}"])
def test_a_user_that_strays_is_asked_in_a_chat_and_the_agent_hears_none_of_it(
    evalkit, server, astray
):
    replies = astray, 'User: "Tea."\nroot: Here. </finished>', "</finished>"
    server.brain = user_says(*replies, agent=WHICH)
    ran = play(evalkit)
    assert [turn.user for turn in transcripts(ran)[0].turns] == ["Hi", "Tea."]
    asked = list(filter(is_to_user, server.requests))
    assert ["Ask for tea." in each.system for each in asked] == [False, True, True]
    chat = [(each["role"], each["parts"][0]["text"]) for each in asked[-1].contents]
    assert chat[1:] == [("model", "Hi"), ("user", WHICH), ("model", "Tea."), ("user", WHICH)]


def test_a_user_may_repeat_what_the_agent_said(evalkit, server):
    address = "to 12 Elm Street, Suite 4, Austin"
    server.brain = user_says(*[f"Yes, {address}. </finished>"] * 2, agent=f"Send it {address}?")
    assert transcripts(play(evalkit))[0].turns[1].user == f"Yes, {address}."


@pytest.mark.parametrize("replies", [[" "], [CutOff("Tea, pl")], [THINKS_ALOUD] * 3])
def test_a_resume_does_not_meet_a_bad_reply_again_in_the_cache(evalkit, server, replies):
    server.brain = user_says(*replies, "</finished>", "</finished>")
    ran = play(evalkit, "cache=true")
    assert (ran.code, ran.statuses) == (3, {"a": "error"})
    assert transcripts(ran)[0].error.startswith("The simulated user failed")
    assert evalkit(f"resume={ran.folder}").statuses == {"a": "passed"}


@pytest.mark.oldest_adk
@pytest.mark.parametrize("persona", [None, "NOVICE"])
@pytest.mark.parametrize("model", ["gemini-2.5-flash", "gemini-4-pro", "gemini-flash-latest"])
def test_the_users_model_is_asked_as_adks_simulator_asks_it(evalkit, server, persona, model):
    scenario = SCENARIO["conversation_scenario"] | {"user_persona": persona}
    criteria = {"criteria": {"response_match_score": 1}, "user_simulator_config": {"model": model}}
    server.brain = user_says("</finished>", "</finished>")
    cases = [SCENARIO | {"conversation_scenario": scenario}]
    examine(evalkit, {"test_config.json": criteria}, cases=cases)
    adks = LlmBackedUserSimulator(
        config=LlmBackedUserSimulatorConfig(model=model),
        conversation_scenario=ConversationScenario(**scenario),
    )
    said = {"user": "Hi", "root": "Hello."}
    events = [Event(author=who, content={"parts": [{"text": said[who]}]}) for who in said]

    async def ask():
        await adks.get_next_user_message([])
        await adks.get_next_user_message(events)

    asyncio.run(ask())
    _, ours, theirs = server.requests
    assert ours.contents == theirs.contents
    if adk_version.at_least("2.17"):
        assert ours.body == theirs.body


CAREFUL = """
    from google.adk.tools import FunctionTool
    def brew(kind: str) -> str: return "brewed"
    root_agent = llm("root", tools=[FunctionTool(brew, require_confirmation=True)])
"""


@pytest.mark.oldest_adk
@pytest.mark.parametrize(
    ("replies", "more", "brewed"),
    [
        (["Yes."], [], True),
        (["**No**, not that."], [], False),
        (["No problem, go ahead.", "yes"], [], True),
        ([], ["tools.confirm=reject"], False),
    ],
)
def test_the_user_answers_a_request_for_confirmation(evalkit, server, replies, more, brewed):
    user = user_says(*replies, "</finished>")
    server.brain = lambda r: (
        Call("brew", {"kind": "green"}) if r.system and not r.tool_result else user(r)
    )
    ran = examine(evalkit, {"bot/agent.py": source(CAREFUL)}, *more, cases=[SCENARIO])
    [turn] = transcripts(ran)[0].turns
    assert (ran.code, turn.tool_calls[0].result == {"result": "brewed"}) == (0, brewed)
    assert ('brew {"kind": "green"}' in server.requests[1].text) == bool(replies)


def test_a_user_that_will_not_decide_is_an_error(evalkit, server):
    server.brain = lambda r: Call("brew", {"kind": "green"}) if r.system else "Who knows?"
    ran = examine(evalkit, {"bot/agent.py": source(CAREFUL)}, cases=[SCENARIO])
    assert ran.statuses == {"a": "error"}
    assert transcripts(ran)[0].error.startswith("The simulated user failed")


@pytest.mark.parametrize("reply", [Status(500), Blocked(), "", "<think>Hm.</think>"])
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
