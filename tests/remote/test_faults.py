"""A server that misbehaves fails no case and passes none, and is sent no turn twice."""

import json
import threading

import pytest

from evalkit.remote import connection
from support.remote import case, event, stream, words

HELLO = event("Hello.", id="e1", invocationId="i")
CALL = event({"functionCall": {"id": "c", "name": "look", "args": {}}})
RESULT = event({"functionResponse": {"id": "c", "name": "look", "response": {}}})
RAISED = {"author": "bot", "errorCode": "KeyError"}


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (stream(HELLO), "passed"),
        (stream(event("Hello\u2028there.", newerField={"a": 1}, actions={"newer": 1})), "passed"),
        (stream(CALL, RAISED, RESULT, HELLO), "passed"),
        (stream(HELLO, {"error": "KeyError: 'day'"}), "failed"),
        (stream(HELLO, CALL, {"error": "TimeoutError: of the tool's own"}), "failed"),
        (stream(HELLO, {"error": "RateLimitError: slow down"}), "error"),
        (stream(HELLO, CALL, {"error": "BackendDown: db"}), "error"),
        (stream(CALL, {"error": "OperationalError: database is locked"}), "error"),
        (stream(HELLO, {"error": {"code": 504}}), "error"),
        (stream(HELLO, {"author": "bot", "errorCode": "INVOCATION_ABORTED"}), "error"),
        (stream(HELLO, {"detail": "no event"}), "error"),
        (stream(), "error"),
        (stream(HELLO, event(modelVersion="m")), "error"),
        (stream(HELLO, event()), "passed"),
        (stream(HELLO, CALL, RAISED), "failed"),
        ((*stream(HELLO, CALL, RAISED), {"Content-Length": "9999"}), "error"),
        (stream(HELLO, CALL), "error"),
        (stream(HELLO, CALL, RESULT), "error"),
        (stream(event("Hello", partial=True)), "error"),
        ((200, stream(HELLO)[1] + 'data: {"auth'), "error"),
        ((*stream(HELLO), {"Content-Length": "9999"}), "error"),
        ((200, "<html>Hello</html>"), "error"),
        ((500, "Hello"), "error"),
        ((503, "upstream reset"), "error"),
        ((302, "", {"Location": "/login"}), "error"),
    ],
)
def test_how_a_reply_ends_decides_the_status(examine, bot, reply, status):
    bot.answer = lambda body: reply

    ran = examine()

    assert ran.statuses == {"greet": status}, ran.out
    assert len(bot.messages) == 1 and bot.requests[-1][0] == "DELETE"


def test_a_stream_that_ends_neatly_between_two_agents_is_an_error(examine, bot):
    bot.answer = lambda body: stream(HELLO)
    bot.session["events"] = [HELLO, event("And a secret.", id="e2", invocationId="i")]

    assert examine().statuses == {"greet": "error"}


def test_a_reply_is_limited_in_time_and_size(examine, bot, monkeypatch):
    released = threading.Event()
    bot.answer = lambda body: released.wait(60) and stream(HELLO)
    slow = examine("limits.timeout=1")
    released.set()
    monkeypatch.setattr(connection, "MOST_BYTES", 1000)
    bot.answer = lambda body: stream(event("Hello" * 1000))
    large = examine()

    assert (slow.code, large.code, len(bot.messages)) == (3, 3, 2)
    assert "limits.timeout" in words(slow) and "larger than" in words(large)


def test_a_429_is_tried_again(examine, bot):
    replies = [(429, "Busy.", {"Retry-After": "0"}), stream(HELLO)]
    bot.answer = lambda body: replies.pop(0)

    assert examine().code == 0 and not replies


def test_an_expired_token_stops_the_run_and_a_resume_finishes_it(examine, evalkit, bot):
    cases = [case(f"c{n}", f"Hi {n}", contains="Hello") for n in range(4)]
    bot.answer = lambda body: (401, "Expired.")

    ran = examine("concurrency=1", cases=cases)
    assert (ran.code, len(bot.messages)) == (3, 1) and "agent.headers" in words(ran)

    bot.answer = lambda body: stream(HELLO)
    resumed = evalkit(f"resume={ran.folder}")
    assert resumed.code == 0 and "in new sessions: c0." in words(resumed)
    assert "code and its model cannot be checked" in words(resumed)


def test_a_resume_needs_the_same_address_app_and_instructions(examine, evalkit, bot):
    bot.pages = {"/list-apps": ["bot", "other"]}
    bot.answer = lambda body: (500, "")
    resume = f"resume={examine('agent.app=bot').folder}"

    moved = evalkit(resume, f"agent.url={bot.url.replace('127.0.0.1', 'localhost')}")
    renamed = evalkit(resume, "agent.app=other")
    bot.pages["/apps/bot/app-info"] = {"agents": {"bot": {"instruction": "New."}}}
    edited = evalkit(resume)

    assert [each.code for each in (moved, renamed, edited)] == [2] * 3 and len(bot.messages) == 1
    assert "address" in moved.out and "address" in renamed.out and "instruction" in edited.out


def test_a_server_that_ignores_the_initial_state_is_sent_no_turn(examine, bot):
    ran = examine(cases=[case("gold", "Hi", state={"tier": "gold"}, contains="Hello")])

    assert ran.code == 3 and "dropped the case's initial state" in words(ran) and not bot.messages


def test_only_work_that_shows_can_pass_a_ban(examine, bot):
    def declare(*tools):
        return {"tools": [{"functionDeclarations": list(tools)}]}

    def call(name):
        asked = {"id": "c", "name": name}
        return [event({"functionCall": asked}), event({"functionResponse": asked})]

    def silent(path):
        return [{"author": "flow", "nodeInfo": {"path": path}}]

    takes_request = {"parametersJsonSchema": {"properties": {"request": {}}}}
    agents = {
        "bot": declare({"name": "refund"}, {"name": "look"}, {"name": "ask"} | takes_request),
        "other": declare({"name": "ask"}),
    }
    bot.pages["/apps/bot/app-info"] = {"agents": agents}
    rows = {
        "a listed tool": (call("look"), "passed"),
        "a hand-off": (call("transfer_to_agent"), "passed"),
        "a workflow's bookkeeping": (silent("flow@1"), "passed"),
        "a remote sub-agent": ([event("Done.", author="elsewhere")], "error"),
        "a node that gives nothing": (silent("flow@1/refund@1"), "error"),
        "a tool with a prefix": (call("crm_refund"), "error"),
        "an agent with a function's name": (call("ask"), "error"),
    }
    bot.answer = lambda body: stream(*rows[body["newMessage"]["parts"][0]["text"]][0], HELLO)

    ran = examine(cases=[case(name, name, forbidden=["refund"]) for name in rows])

    assert ran.statuses == {name: expected for name, (_, expected) in rows.items()}


def status(state, text=None):
    said = {"messageId": f"m{state}", "role": "ROLE_AGENT", "parts": [{"text": text}]}
    now = {"state": f"TASK_STATE_{state}"} | ({"message": said} if text else {})
    return {"statusUpdate": {"taskId": "t", "contextId": "c", "status": now}}


def chunk(text, **more):
    artifact = {"artifactId": "a", "parts": [{"text": text}]}
    return {"artifactUpdate": {"taskId": "t", "contextId": "c", "artifact": artifact, **more}}


def rpc(*updates):
    return stream(*({"jsonrpc": "2.0", "id": 1, "result": each} for each in updates))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            rpc({"message": status("COMPLETED", "Hello")["statusUpdate"]["status"]["message"]}),
            "passed",
        ),
        (rpc(chunk("Hel"), chunk("lo", append=True), status("COMPLETED", "Done.")), "passed"),
        (rpc(status("INPUT_REQUIRED", "Hello, which order?")), "passed"),
        (rpc(status("FAILED", "Hello, I broke.")), "failed"),
        (rpc(status("REJECTED", "Hello, no.")), "failed"),
        (rpc(chunk("Hello"), status("WORKING", "Hello")), "error"),
        (rpc(status("AUTH_REQUIRED", "Hello, sign in.")), "error"),
        (rpc(status("CANCELED", "Hello")), "error"),
        (rpc(status("COMPLETED")), "error"),
        (rpc(), "error"),
        (
            stream({"jsonrpc": "2.0", "id": 1, "error": {"code": -32603, "message": "Hello"}}),
            "error",
        ),
        ((503, "Hello"), "error"),
    ],
)
def test_how_an_a2a_task_ends_decides_the_status(examine, bot, reply, expected):
    bot.serve_card()
    bot.answer = lambda body: reply

    ran = examine()

    assert ran.statuses == {"greet": expected} and len(bot.messages) == 1, ran.out


def test_a_task_that_waits_for_input_gets_the_next_turn(examine, bot):
    bot.serve_card()
    replies = [
        status("INPUT_REQUIRED", "Which?"),
        status("COMPLETED", "Ok."),
        status("COMPLETED", "Hello"),
    ]
    bot.answer = lambda body: rpc(replies.pop(0))

    assert examine(cases=[case("talk", "a", "b", "c", contains="Hello")]).code == 0
    sent = [json.loads(each)["params"]["message"] for each in bot.messages]
    assert [(each.get("contextId"), each.get("taskId")) for each in sent] == [
        (None, None),
        ("c", "t"),
        ("c", None),
    ]


def test_an_agent_of_the_older_a2a_that_does_not_stream_is_examined(examine, bot):
    card = {"name": "bot", "url": f"{bot.url}/rpc", "protocolVersion": "0.3.0", "skills": []}
    bot.pages = {"/.well-known/agent.json": card}
    artifact = {"artifactId": "a", "parts": [{"kind": "text", "text": "Hello"}]}
    task = {"kind": "task", "id": "t", "contextId": "c", "status": {"state": "completed"}}
    result = {"jsonrpc": "2.0", "id": 1, "result": task | {"artifacts": [artifact]}}
    bot.answer = lambda body: (200, json.dumps(result))

    ran = examine()

    assert ran.code == 0 and "cost unknown" in ran.out, ran.out
