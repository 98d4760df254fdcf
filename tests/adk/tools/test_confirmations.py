"""Requests for confirmation and long-running calls, which wait for the agent's client."""

import pytest

from evalkit._util import adk_version
from support.tools import by_case, marks, results, sit, step, tool_case

pytestmark = pytest.mark.oldest_adk

PAY = step("refund", order="A")
REJECTED = {"error": "This tool call is rejected."}
CAREFUL = "root_agent = llm('root', tools=[find, FunctionTool(refund, require_confirmation=True)])"
RESUMABLE = """
from google.adk.apps import ResumabilityConfig
resumable = ResumabilityConfig(is_resumable=True)
app = App(name="bot", root_agent=root_agent, resumability_config=resumable)
"""


def answer(name="adk_request_confirmation", call_id=None, **response):
    return {"function_response": {"name": name, "id": call_id, "response": response}}


@pytest.mark.parametrize("app", ["", RESUMABLE], ids=["plain", "resumable"])
def test_the_case_decides_then_its_recording_then_the_run(evalkit, server, app):
    yes = [{"name": "adk_request_confirmation", "response": {"confirmed": True}}]
    stub = {"refund": {"returns": {"ok": True}}}
    cases = [
        tool_case("run", PAY),
        tool_case("own", step("refund", order="own"), confirm="approve"),
        tool_case(
            "both", f"{PAY} & {step('refund', order='B')}", PAY, confirm="approve", tools=stub
        ),
        tool_case("recorded", PAY, recorded=yes, tools=stub),
        tool_case("with id", PAY, then=[answer(call_id="adk-old", confirmed=True)], tools=stub),
        tool_case("no id", PAY, then=[answer(confirmed=True)], tools=stub),
        tool_case("never asked", then=[answer(confirmed=True)]),
    ]
    ran = sit(evalkit, server, CAREFUL + app, cases, "tools.confirm=reject")
    told = by_case(ran)
    assert marks(evalkit) == ["refund own"]
    assert results(told["run"]) == [(REJECTED, None)]
    assert results(told["own"]) == [({"refunded": "really"}, None)]
    assert results(told["both"]) == [({"ok": True}, "stub")] * 3
    for name in ("recorded", "with id", "no id"):
        assert results(told[name]) == [({"ok": True}, "stub")]
        assert '{"ok": true}' in told[name].response
    assert (len(told["recorded"].turns), len(told["no id"].turns)) == (1, 2)
    assert [name for name, status in ran.statuses.items() if status != "passed"] == ["never asked"]
    assert "but the agent made none" in told["never asked"].fault


def test_without_an_answer_the_tool_waits_and_needs_no_stub(evalkit, server):
    cases = [
        tool_case("waits", PAY),
        tool_case("no", PAY, confirm="reject"),
        tool_case("yes", PAY, confirm="approve"),
    ]
    ran = sit(evalkit, server, CAREFUL, cases, "tools.live=[]")
    assert ran.statuses == {"waits": "passed", "no": "passed", "yes": "error"}
    assert (by_case(ran)["waits"].response, marks(evalkit)) == ("", [])


def test_an_agent_that_asks_for_ever_is_stopped(evalkit, server):
    cases = [tool_case("a", *[PAY] * 9, confirm="reject")]
    ran = sit(evalkit, server, CAREFUL, cases, "limits.steps=3")
    assert "still asking after 3 answers" in by_case(ran)["a"].fault


@pytest.mark.skipif(not adk_version.at_least("2.17"), reason="a tool node cannot ask before this")
def test_a_tool_node_is_confirmed_too(evalkit, server):
    body = """
from google.adk.workflow import Workflow
def order(node_input):
    return {"order": node_input.parts[0].text}
pay = FunctionTool(refund, require_confirmation=True)
root_agent = Workflow(name="root", edges=[("START", order, pay)])
"""
    cases = [tool_case(choice, confirm=choice) for choice in ("approve", "reject")]
    assert sit(evalkit, server, body, cases).code == 0
    assert marks(evalkit) == ["refund Case approve."]


@pytest.mark.parametrize("app", ["", RESUMABLE], ids=["plain", "resumable"])
def test_a_long_running_tool_is_answered_by_a_stub_or_a_later_turn(evalkit, server, app):
    body = "root_agent = llm('root', tools=[LongRunningFunctionTool(refund)])" + app
    later = [answer("refund", "adk-old", status="done")]
    cases = [
        tool_case("stub", PAY, tools={"refund": {"returns": {"status": "approved"}}}),
        tool_case("silent", PAY, tools={"refund": {"returns": None}}),
        tool_case("later", PAY, then=later, tools={"refund": {"returns": {"status": "pending"}}}),
    ]
    ran = sit(evalkit, server, body, cases, "tools.live=[]")
    told = by_case(ran)
    assert (ran.code, marks(evalkit)) == (0, []), ran.out
    assert told["stub"].response == 'Hello. [{"status": "approved"}]'
    assert len(told["stub"].model_calls) == 2
    assert told["silent"].response == ""
    assert "done" in told["later"].response
