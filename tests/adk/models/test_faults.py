"""Error replies, in the words that providers use, and what each does to a run."""

from itertools import count

import pytest

from support.own import examine, source
from support.server import Status

TWO = ("cases=[p1,p2]", "concurrency=1")


def quota(limit, period):
    return Status(
        429,
        f"Quota exceeded for metric: free_tier_requests, limit: {limit}, model: gemini-x",
        details=[{"violations": [{"quotaId": f"RequestsPer{period}"}]}, {"retryDelay": "0.01s"}],
    )


def first(reply):
    calls = count()
    return lambda request: "Hello." if next(calls) else reply


@pytest.mark.parametrize(
    ("reply", "code", "words"),
    [
        (Status(429, "Your prepayment credits are depleted."), 3, "Add credit"),
        (Status(429, "Your project has exceeded its monthly spending cap."), 3, "raise the cap"),
        (quota(0, "Day"), 2, "waiting will not help"),
        (quota(0, "Minute"), 2, "waiting will not help"),
        (Status(400, "User location is not supported for the API use."), 2, "supported country"),
        (Status(403, "Permission 'aiplatform.endpoints.predict' denied."), 2, "two minutes"),
        (Status(403, "Permission 'aiplatform.cachedContents.create' denied."), 2, "permissions"),
    ],
)
def test_a_reply_that_every_call_would_get_stops_the_run(evalkit, server, reply, code, words):
    server.brain = lambda request: reply

    ran = evalkit(*TWO)

    assert (ran.code, len(server.requests)) == (code, 1)
    assert words in ran.report["stopped"]
    assert reply.message in ran.report["stopped"]


@pytest.mark.parametrize(
    "reply",
    [
        Status(403, "You do not have permission to access the File abc or it may not exist."),
        Status(403, "CachedContent not found (or permission denied)"),
        Status(404, "Not found: cached content metadata for 123."),
        Status(400, "The File abc is not in an ACTIVE state and usage is not allowed."),
    ],
)
def test_a_reply_about_one_file_is_one_attempts_error(evalkit, server, reply):
    server.brain = first(reply)

    ran = evalkit(*TWO)

    assert (ran.code, ran.statuses) == (3, {"p1": "error", "p2": "failed"})


@pytest.mark.parametrize(
    "reply",
    [Status(499, "The operation was cancelled.", {"Retry-After": "0"}), quota(10, "Minute")],
)
def test_a_passing_fault_is_retried(evalkit, server, reply):
    server.brain = first(reply)

    ran = evalkit("cases=p1")

    assert (ran.code, ran.report["model"]["retries"]) == (0, 1)


def test_apigees_errors_are_read_by_their_status_and_words(evalkit, server):
    agent = source(f"""
        from google.adk.models.apigee_llm import ApigeeLlm
        model = ApigeeLlm(model="apigee/openai/tiny", proxy_url="{server.url}/v1")
        root_agent = Agent(name="root", model=model, instruction="Greet.")
    """)
    replies = iter([Status(503), Status(401, "The proxy knows no such key.")])
    server.brain = lambda request: next(replies)

    ran = examine(evalkit, {"bot/agent.py": agent})

    assert (ran.code, len(server.requests)) == (2, 2), ran.out
    assert "The proxy knows no such key." in ran.report["stopped"]
