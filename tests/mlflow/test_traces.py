"""A trace's model inputs are rebuilt, so they are checked against what the model was sent."""

import base64
import json
import random

import pytest

from evalkit import Attempt, Case, Transcript, Turn
from evalkit.core.assertions import Assertions
from evalkit.core.transcript import Exchange, ModelCall
from evalkit.mlflow.messages import MOST_MESSAGES
from evalkit.mlflow.traces import trace_of
from evalkit.store.folder import RunFolder
from support import own, tracking
from support.server import Call

DESK = """
def find(order: str):
    "Finds an order."
    return {"status": "late"}
root_agent = llm("desk", tools=[find, AgentTool(llm("clerk", tools=[find]))])
"""


def model_spans(trace):
    return [span for span in trace.data.spans if span.span_type == "LLM"]


def as_sent(request):
    yield "system", request.system
    for content in request.contents:
        for part in content["parts"]:
            if call := part.get("functionCall"):
                yield "call", call["name"], call["args"]
            elif answer := part.get("functionResponse"):
                yield "tool", answer["response"]
            else:
                yield content["role"].replace("model", "assistant"), part["text"]


def as_traced(messages):
    for message in messages:
        if message["role"] == "tool":
            yield "tool", json.loads(message["content"])
        elif message["content"]:
            yield message["role"], message["content"]
        for call in message.get("tool_calls", ()):
            yield "call", call["function"]["name"], json.loads(call["function"]["arguments"])


@pytest.mark.oldest_adk
def test_inputs_are_what_was_sent_over_turns_and_inside_an_agent_tool(evalkit, server):
    def brain(request):
        if request.tool_result:
            return f"Done with {request.text}"
        if request.text == "Ask the clerk":
            return Call("clerk", {"request": "Look for C"})
        calls = [{"name": "find", "args": {"order": order}} for order in ("A", request.text[-1])]
        return [{"text": "One moment."}, *({"functionCall": each} for each in calls)]

    server.brain = brain
    case = own.case(say="Where is B", calls=[{"name": "find", "args": {"order": "B"}}])
    case["conversation"] += own.case(say="Ask the clerk", reference="Late.", calls=[])[
        "conversation"
    ]

    ran = own.examine(evalkit, {"bot/agent.py": own.source(DESK)}, "judge=criteria", cases=[case])

    history = RunFolder(ran.folder).history()
    trace = trace_of(history.attempts(history.main)[0], "0", "run", simulated=False)
    spans = model_spans(trace)
    assert len(spans) == 6
    assert [list(as_traced(span.inputs["messages"])) for span in spans] == [
        list(as_sent(request)) for request in server.requests
    ]
    assert list(as_traced([spans[2].outputs["choices"][0]["message"]])) == [
        ("call", "clerk", {"request": "Look for C"})
    ]
    assert spans[1].inputs["tools"] == ["find", "clerk"]
    declared = [span.attributes.get("mlflow.chat.tools") for span in spans]
    assert [bool(each) for each in declared] == [True, False, False, True, False, False]
    assert declared[0][0]["function"]["description"].strip() == "Finds an order."
    expected = {each.name: each.value for each in trace.info.assessments if each.expectation}
    assert expected["expected_response"] == "Late."
    assert expected["expected_tool_calls"] == [{"name": "find", "arguments": {"order": "B"}}]
    assert expected["expected_by_turn"]["message 1"]["reference"] == "Hello."


def test_earlier_events_come_first_and_a_long_conversation_is_cut():
    said = [
        {"author": "user", "content": {"parts": [{"text": "Hi"}]}},
        {
            "author": "bot",
            "content": {"parts": [{"functionCall": {"name": "f", "args": {"a": 1}}}]},
        },
        {"author": "bot", "content": {"parts": [{"function_response": {"response": {"b": 2}}}]}},
    ]
    turns = [Turn(user=str(n)) for n in range(50)]
    checks = Assertions(contains="late")
    case = Case(id="a", turns=turns, events=said, assertions=checks, facts={"a.b": 1, "c": None})
    exchanges = [
        Exchange(user=t.user, model_calls=[ModelCall(model="m", text="ok")]) for t in turns
    ]
    attempt = Attempt(case=case, transcript=Transcript(turns=exchanges), verdicts={})

    trace = trace_of(attempt, "0", "run", simulated=False)

    first, *_, last = (list(as_traced(span.inputs["messages"])) for span in model_spans(trace))
    assert first == [("user", "Hi"), ("call", "f", {"a": 1}), ("tool", {"b": 2}), ("user", "0")]
    assert (last[0], last[-1]) == (("user", "[62 earlier messages]"), ("user", "49"))
    assert len(last) == MOST_MESSAGES + 1
    assert {e.name: e.value for e in trace.info.assessments} == {"a_b": 1, "contains": ["late"]}


def test_a_stored_trace_names_attachments_and_holds_none(evalkit, server):
    image = base64.b64encode(random.Random(0).randbytes(6000)).decode()
    server.brain = lambda asked: "A cat." if asked.tool_result else Call("draw")
    case = own.case(say="What is this?")
    picture = {"inline_data": {"mime_type": "image/png", "data": image}}
    case["conversation"][0]["user_content"]["parts"].append(picture)
    agent = f"def draw(): return {{'png': {image!r}}}\nroot_agent = llm('root', tools=[draw])"
    own.write(evalkit.folder, {"e.json": own.evalset(case), "bot/agent.py": own.source(agent)})

    ran = evalkit(
        "world=evalset", "world.path=e.json", "agent.path=bot", "tools.live=all", mlflow=True
    )

    [trace] = tracking.traces(ran.mlflow(), ran.report["mlflow"]["run_id"])
    _, asked, _, drawn = model_spans(trace)[1].inputs["messages"]
    assert asked["content"] == "What is this?\n[attachment: image/png]"
    assert "6,000 bytes" in drawn["content"]
    assert image[:60] not in trace.to_json()
