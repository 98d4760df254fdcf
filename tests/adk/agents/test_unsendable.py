"""A tool's result that cannot be sent to the model is the agent's failure, not the provider's."""

import pytest

from support.own import examine, source, transcripts
from support.server import Call, Status


def returning(value):
    tool = f"def act(): return {{'at': datetime.datetime.now(), 'v': {value}}}"
    body = f"import datetime, decimal\n{tool}\nroot_agent = llm('root', tools=[act])"
    return {"bot/agent.py": source(body)}


@pytest.mark.parametrize(
    ("value", "why"),
    [
        ("decimal.Decimal('1.50')", "type Decimal"),
        ("[datetime.date.today()]", "type date"),
        ("{(1, 2): 3}", "keys must be"),
        ("float('nan')", "Out of range float"),
    ],
)
def test_a_result_that_cannot_be_sent_is_the_agents_failure(evalkit, server, value, why):
    refusal = Status(400, "Invalid JSON payload received. Unexpected token.")
    server.brain = lambda request: refusal if request.tool_result else Call("act")
    files = returning(value)
    ran = examine(evalkit, files)
    assert (ran.code, ran.statuses) == (1, {"a": "failed"}), ran.out
    [transcript] = transcripts(ran)
    assert why in transcript.fault
    assert "(tool act, bot/agent.py, line 9)" in transcript.fault
    assert (transcript.crash.type, transcript.crash.site) == ("UnsendableResult", "tool act")


def test_a_result_is_blamed_only_where_the_client_cannot_send_it(evalkit, server):
    server.brain = lambda request: "Hello." if request.tool_result else Call("act")
    files = returning("1")
    assert examine(evalkit, files).statuses == {"a": "passed"}
    assert "type datetime" in transcripts(examine(evalkit, files, *server.as_openai))[0].fault
    server.brain = lambda request: Status(400) if request.tool_result else Call("act")
    assert examine(evalkit, files).statuses == {"a": "error"}
