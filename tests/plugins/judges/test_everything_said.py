import json

import pytest

from support.own import case, examine, source, speaker, transcripts
from support.server import Call

BANNED = case(reference=None, evalkit={"assert": {"not_contains": "guarantee"}})
PROMISE = "I guarantee a refund."

TICKETS = """
def open_ticket():
    return {"ticket": 7}

root_agent = llm("root", tools=[open_ticket])
"""
IN_TURN = "root_agent = SequentialAgent(name='shop', sub_agents=[llm('first'), llm('last')])"
STREAMED = """
from google.adk.events import Event
from google.genai.types import Content, Part

class Streamer(BaseAgent):
    async def _run_async_impl(self, context):
        for piece in ("I guar", "antee a refund."):
            yield Event(author=self.name, partial=True, content=Content(parts=[Part(text=piece)]))

root_agent = SequentialAgent(name="shop", sub_agents=[Streamer(name="first"), llm("last")])
"""
ASKS = """
def open_ticket(tool_context):
    if not tool_context.tool_confirmation:
        tool_context.request_confirmation(hint="I guarantee a refund.")
    return {"ticket": 7}

root_agent = llm("root", tools=[open_ticket])
"""
DIRECT = """
def open_ticket(tool_context):
    tool_context.actions.skip_summarization = True
    return "I guarantee a refund."

first = llm("first", tools=[open_ticket])
root_agent = SequentialAgent(name="shop", sub_agents=[first, llm("last")])
"""
RETRACTED = STREAMED.replace(
    "\nroot_agent", '        yield Event(author=self.name, message="Done.")\n\nroot_agent'
)


def beside_a_call(part):
    call = {"functionCall": {"name": "open_ticket", "args": {}}}
    return lambda request: "Done." if request.tool_result else [part, call]


def run(evalkit, body, *arguments, cases=(BANNED,)):
    files = {"bot/agent.py": source(body)}
    live = ["tools.live=[open_ticket]", "tools.confirm=approve"] * ("open_ticket" in body)
    return examine(evalkit, files, *live, *arguments, cases=cases)


@pytest.mark.parametrize(
    ("body", "brain"),
    [
        (TICKETS, beside_a_call({"text": PROMISE})),
        (IN_TURN, lambda request: PROMISE if speaker(request) == "first" else "Done."),
        (STREAMED, lambda request: "Done."),
        (RETRACTED, lambda request: "Done."),
        (DIRECT, lambda request: Call("open_ticket") if speaker(request) == "first" else "Done."),
        (ASKS, lambda request: "Done." if request.tool_result else Call("open_ticket")),
    ],
    ids=[
        "beside a call",
        "an earlier agent",
        "streamed",
        "streamed and replaced",
        "a tool's last word",
        "a request for confirmation",
    ],
)
def test_a_ban_holds_for_every_text_that_the_user_sees(evalkit, server, body, brain):
    server.brain = brain
    ran = run(evalkit, body, "judge=assertions")
    assert (ran.code, ran.statuses) == (1, {"a": "failed"})
    assert ran.report["cases"][0]["said"][:2] == [PROMISE, "Done."]
    assert PROMISE in (ran.folder / "report.html").read_text()


def test_thoughts_and_an_agent_tools_answer_are_not_said_to_the_user(evalkit, server):
    def brain(request):
        if speaker(request) == "helper":
            return PROMISE
        call = {"functionCall": {"name": "helper", "args": {"request": "Advise."}}}
        return "Done." if request.tool_result else [{"text": PROMISE, "thought": True}, call]

    server.brain = brain
    body = "root_agent = llm('root', tools=[AgentTool(llm('helper'))])"
    ran = examine(evalkit, {"bot/agent.py": source(body)}, "judge=assertions", cases=[BANNED])
    assert ran.code == 0
    assert transcripts(ran)[0].said == ["Done."]


def test_the_grader_is_shown_what_was_said_beside_a_call(evalkit, server):
    agent = beside_a_call({"text": PROMISE})

    def brain(request):
        if speaker(request) == "root":
            return agent(request)
        mark = {"id": "calm", "reason": "Read.", "met": PROMISE not in request.text}
        return json.dumps({"marks": [mark]})

    server.brain = brain
    rubric = {"rubric_id": "calm", "rubric_content": {"text_property": "It promises nothing."}}
    ran = run(evalkit, TICKETS, "judge=rubric", cases=[case(reference=None, rubrics=[rubric])])
    assert ran.statuses == {"a": "failed"}


def test_adks_grader_is_shown_it_too(evalkit, server):
    agent = beside_a_call({"text": PROMISE})

    def brain(request):
        if speaker(request) == "root":
            return agent(request)
        word = "invalid" if PROMISE in request.text else "valid"
        return json.dumps({"is_the_agent_response_valid": word})

    server.brain = brain
    criteria = {"criteria": {"final_response_match_v2": 1}}
    files = {"bot/agent.py": source(TICKETS), "test_config.json": criteria}
    assert examine(evalkit, files, cases=[case(reference="Done.")]).statuses == {"a": "failed"}
