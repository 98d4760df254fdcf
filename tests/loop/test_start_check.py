"""A loop that no rewrite could help stops before it asks the coach. Any other goes on."""

import pytest

from support.school import is_coaching
from support.server import Call, Status

PUPIL = "Agent(name='pupil', model=MODEL, instruction='Answer.'"
REPLACE = """
def replace(callback_context, llm_request):
    llm_request.config.system_instruction = 'Answer. Tables: orders.'
"""
OVERWRITE = """
def overwrite(callback_context):
    callback_context._invocation_context.agent.instruction = 'Answer. Tables: orders.'
"""
AFTER_ANOTHER = """
first = Agent(name='first', model=MODEL, instruction='Look.', output_key='notes')
root_agent = SequentialAgent(name='both', sub_agents=[first, pupil])
"""
REPLACES = "other code replaces the instruction of pupil"

FUTILE = {
    "the agent's instruction is set anew": (
        f"{OVERWRITE}\nroot_agent = {PUPIL}, before_agent_callback=overwrite)",
        ("unreachable", REPLACES, 3),
    ),
    "the request of a later agent is set anew": (
        f"{REPLACE}\npupil = {PUPIL} ' {{notes}}', before_model_callback=replace){AFTER_ANOTHER}",
        ("unreachable", REPLACES, 6),
    ),
    "no case reaches the agent": (
        f"root_agent = Agent(name='desk', model=MODEL, sub_agents=[{PUPIL})])",
        ("unreachable", "set loop.agents to any of: desk", 3),
    ),
    "a placeholder has no state": (
        f"root_agent = {PUPIL} ' Link to /orders/{{id}}.')",
        ("crashing", "write <id> if it is no placeholder", 0),
    ),
    "a callback crashes after the model": (
        f"root_agent = {PUPIL}, after_model_callback=lambda **_: 1 / 0)",
        ("crashing", "ZeroDivisionError", 3),
    ),
}


@pytest.mark.parametrize(("source", "expected"), FUTILE.values(), ids=FUTILE)
def test_it_stops_with_the_cause_and_spends_only_the_starts_attempts(school, source, expected):
    stopped, cause, requests = expected
    school.agent(source)
    ran = school.run("loop=workflow", "loop.agents=pupil")
    assert (ran.code, ran.report["loop"]["stopped"]) == (2, stopped), ran.out
    assert cause in " ".join(ran.out.split()) and "resume=" not in ran.out
    assert len(school.server.requests) == requests
    assert not any(map(is_coaching, school.server.requests))


@pytest.mark.oldest_adk
def test_gepa_stops_too(school):
    school.agent(FUTILE["the agent's instruction is set anew"][0])
    ran = school.run("loop=gepa")
    assert (ran.code, ran.report["loop"]["stopped"]) == (2, "unreachable")
    assert not any(map(is_coaching, school.server.requests))


@pytest.mark.parametrize(
    "change",
    [
        "llm_request.config.system_instruction = 'Today. ' + sent.replace('Answer', 'Reply')",
        "if 'alpha' in callback_context.user_content.parts[0].text: replace(None, llm_request)",
    ],
    ids=["edits the text", "replaces it for one case"],
)
def test_a_callback_that_lets_a_rewrite_through_stops_nothing(school, change):
    school.agent(
        f"{REPLACE}\ndef edit(callback_context, llm_request):\n"
        f"    sent = llm_request.config.system_instruction\n    {change}\n"
        f"root_agent = {PUPIL}, before_model_callback=edit)"
    )
    school.coach("Know everything.")
    ran = school.run("loop=workflow", "loop.max_rounds=2")
    assert (ran.code, ran.report["loop"]["winner"]) == (0, "Answer.\nKnow everything."), ran.out
    assert len(school.attempts) == ran.report["loop"]["metric_calls"]


def test_one_case_that_the_model_crashes_is_worked_on(school):
    school.agent(f"def divide(by: int): return 1 / by\nroot_agent = {PUPIL}, tools=[divide])")
    school.answer = lambda asked: "yes" if "Never" in asked.system else Call("divide", {"by": 0})
    school.coach("Never divide.")
    ran = school.run("loop=workflow", "loop.cases=train-beta")
    assert (ran.code, ran.report["loop"]["stopped"]) == (0, "passed")


def test_the_report_names_a_case_that_is_set_aside(school):
    answer = school.answer
    school.answer = lambda r: Status(400, "too odd") if r.text == "train beta" else answer(r)
    school.coach("Know everything.")
    ran = school.run("loop=workflow")
    [(case, why)] = ran.report["loop"]["left_out"].items()
    assert (ran.code, case, "too odd" in why) == (0, "train-beta", True)
    assert "Left out of every score: train-beta" in ran.out
    assert "too odd" in (ran.folder / "report.html").read_text("utf-8")
