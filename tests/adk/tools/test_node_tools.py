"""Generators, function nodes and workflows as tools: ADK runs them as nodes."""

import pytest

from evalkit._util import adk_version
from support.tools import by_case, flat, marks, results, sit, step, tool_case

pytestmark = pytest.mark.skipif(not adk_version.at_least("2.17"), reason="these nodes are newer")

AGENT = """
from google.adk.events import Event, RequestInput
from google.adk.workflow import FunctionNode, Workflow
from google.genai import types
from pydantic import BaseModel

async def track(order: str, tool_context: ToolContext):
    mark("track")
    tool_context.state["status"] = "late"
    yield Event(message="Looking...")
    await tool_context.save_artifact("label", types.Part.from_bytes(data=b"\\xff", mime_type="a/b"))
    if order == "lost":
        raise LookupError("no such order")
    yield Event(state={"seen": order})
    yield {"found": True}

def pay(order: str, amount: int, tool_context: ToolContext) -> dict:
    mark(f"pay {amount}")
    if order == "lost":
        raise LookupError("no such order")
    tool_context.state["paid"] = amount
    return {"paid": amount}

async def choose(order: str, tool_context: ToolContext):
    mark("choose")
    if answer := tool_context.resume_inputs.get("colour"):
        yield {"chosen": answer}
    else:
        yield RequestInput(interrupt_id="colour", message="Which colour?")

class Order(BaseModel):
    order: str

def pack(node_input: Order, ctx):
    mark("pack")
    ctx.state["packed"] = node_input.order
    return "Packed."

def send(node_input) -> dict:
    mark("send")
    return {"sent": True}

def confirming(function, when=True):
    return FunctionNode(func=function, require_confirmation=when, rerun_on_resume=True)

ship = Workflow(name="ship", edges=[("START", pack, llm("writer"), confirming(send))])

def cope(tool, args, tool_context, error):
    return {"sorry": str(error)}

async def look(callback_context):
    if part := await callback_context.load_artifact("label"):
        callback_context.state["label"] = part.inline_data.data.hex()

root_agent = Agent(
    name="root",
    model="gemini-2.5-flash",
    instruction="The order is {status?}. {paid?} is paid.",
    tools=[track, confirming(pay, lambda amount: amount > 10), choose, ship],
    on_tool_error_callback=cope,
    after_agent_callback=look,
)
"""
SMALL, LARGE = step("pay", order="A", amount=1), step("pay", order="A", amount=99)
REJECTED = {"error": "This tool call is rejected."}


def test_a_stub_comes_after_a_nodes_checks_and_confirmation(evalkit, server):
    stub = {"pay": {"returns": {"paid": "by a stub"}, "state": {"paid": 7}}}
    cases = [
        tool_case("small", SMALL, tools=stub, confirm="reject"),
        tool_case("approved", LARGE, tools=stub, confirm="approve"),
        tool_case("rejected", LARGE, tools=stub, confirm="reject"),
        tool_case("unanswered", LARGE, tools=stub),
        tool_case("malformed", step("pay", order="A"), tools=stub),
        tool_case("raises", SMALL, tools={"pay": {"raises": "declined"}}),
        tool_case("needs no stub", LARGE, confirm="reject"),
        tool_case("unstubbed", LARGE, confirm="approve"),
        tool_case("generator", step("track", order="A"), tools={"track": {"returns": {"a": 1}}}),
        tool_case("workflow", step("ship", order="A"), tools={"ship": {"returns": {"a": 1}}}),
    ]
    ran = sit(evalkit, server, AGENT, cases, "tools.live=[]")
    told = by_case(ran)

    assert marks(evalkit) == []
    assert {name: each for name, each in ran.statuses.items() if each != "passed"} == {
        "unstubbed": "error"
    }, ran.out
    for name in ("small", "approved"):
        assert results(told[name]) == [({"paid": "by a stub"}, "stub")]
        assert told[name].state == {"paid": 7}
    for name in ("rejected", "needs no stub"):
        assert (results(told[name]), told[name].state) == ([(REJECTED, None)], {})
    assert results(told["unanswered"]) == [(None, None)]
    assert "amount" in results(told["malformed"])[0][0]["error"]
    assert results(told["raises"]) == [({"sorry": "declined"}, "stub")]
    assert results(told["generator"]) == results(told["workflow"]) == [({"a": 1}, "stub")]
    assert "A request to confirm pay stays unanswered" in flat(ran.out)
    assert "no setting stops them" not in flat(ran.out)


def describe(transcript):
    calls = [(call.name, call.agent, call.result) for call in transcript.tool_calls]
    return calls, [turn.said for turn in transcript.turns], transcript.response, transcript.state


@pytest.mark.parametrize("cache", ["replay", "true"])
def test_a_replay_repeats_all_that_a_node_did(evalkit, server, cache):
    track = step("track", order="A")
    colour = {"adk_request_input": {"returns": {"colour": "red"}}}
    cases = [
        tool_case("generator", track, SMALL),
        tool_case("parallel", f"{track} & {SMALL}"),
        tool_case("raises", step("track", order="lost"), step("pay", order="lost", amount=1)),
        tool_case("approved", LARGE, track, confirm="approve"),
        tool_case("rejected", LARGE, confirm="reject"),
        tool_case("input", step("choose", order="A"), tools=colour),
        tool_case("workflow", step("ship", order="A"), confirm="approve"),
    ]
    first = sit(evalkit, server, AGENT, cases, "tools.cache=true", "cache=true")
    assert first.code == 0, first.out
    assert {"track", "pay 99", "choose", "pack", "send"} < set(marks(evalkit))
    recorded, asked = by_case(first), len(server.requests)
    assert recorded["generator"].state == {"status": "late", "seen": "A", "label": "ff", "paid": 1}
    assert "Looking..." in recorded["generator"].turns[0].said

    again = evalkit(f"run={first.folder}", f"cache={cache}")

    assert (again.code, marks(evalkit), len(server.requests)) == (0, [], asked), again.out
    for name, replayed in by_case(again).items():
        assert describe(replayed) == describe(recorded[name]), name


def test_an_approved_calls_result_is_not_replayed_for_a_rejected_one(evalkit, server):
    keys = ("tools.cache=true", "cache=true")
    first = sit(evalkit, server, AGENT, [tool_case("a", LARGE)], *keys, "tools.confirm=approve")
    assert marks(evalkit) == ["pay 99"]

    again = evalkit(f"run={first.folder}", "cache=true", "tools.confirm=reject")

    assert (results(by_case(again)["a"]), marks(evalkit)) == ([(REJECTED, None)], [])
