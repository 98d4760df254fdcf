"""The real client libraries, against a server that speaks their wire formats."""

import json

import pytest

from evalkit.config.models import DEFAULT_MODEL
from support.server import Blocked, Call, Raw, Status, simulating

ONE = ("cases=p1", "limits.retries=1")
BALANCE = ("world=bank", "cases=solde")


@pytest.fixture(params=["gemini", "openai"])
def wire(request, server):
    return server.as_openai if request.param == "openai" else ("model=gemini",)


def reasons(ran):
    return " ".join(w for v in ran.report["cases"][0]["verdicts"].values() for w in v["reasons"])


def test_auto_takes_gemini_when_there_is_a_key(evalkit, server):
    ran = evalkit(*ONE)

    [request] = server.requests
    assert request.path == f"/v1beta/models/{DEFAULT_MODEL}:generateContent"
    assert request.headers["x-goog-api-key"] == server.key
    assert "GOOGLE_API_KEY in the environment" in ran.out
    assert "simulated" not in ran.out


def test_model_options_reach_the_wire(evalkit, server):
    evalkit(*ONE, "model=gemini", "model.name=gemini-2.5-pro", "model.temperature=0.5")
    evalkit(*ONE, "model=gemini", "model.thinking_budget=2048", "model.max_tokens=99")

    other, thinking = (request.body["generationConfig"] for request in server.requests)
    assert "gemini-2.5-pro" in server.requests[0].path
    assert other == {"temperature": 0.5}
    assert list(thinking["thinkingConfig"].values()) == [2048]
    assert thinking["maxOutputTokens"] == 99


def test_a_key_from_a_dotenv_is_used_and_its_file_named(evalkit, server, tmp_path, monkeypatch):
    monkeypatch.delenv("GOOGLE_API_KEY")
    monkeypatch.delenv("ADK_DISABLE_LOAD_DOTENV")
    (tmp_path / ".env").write_text("GOOGLE_API_KEY=from-the-file-42\r\n", encoding="utf-8-sig")

    ran = evalkit(*ONE)

    assert server.requests[0].headers["x-goog-api-key"] == "from-the-file-42"
    assert f"GOOGLE_API_KEY in {tmp_path / '.env'}" in ran.out


def test_vertex_by_key(evalkit, server, monkeypatch):
    monkeypatch.setenv("GOOGLE_GENAI_USE_ENTERPRISE", "true")
    monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", server.url)

    ran = evalkit(*ONE)

    assert f"publishers/google/models/{DEFAULT_MODEL}" in server.requests[0].path
    assert "Vertex, by GOOGLE_API_KEY" in ran.out


def test_litellm_calls_tools(evalkit, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "loopback-openai-1")
    server.brain = simulating("bank")

    ran = evalkit(
        *BALANCE, "model=litellm", "model.name=openai/tiny", f"model.base_url={server.url}"
    )

    assert ran.statuses == {"solde": "passed"}
    assert len(server.requests) == 2


def test_the_grader_can_be_set_apart(evalkit, server):
    server.brain = simulating("dinner")

    ran = evalkit(*ONE, "model=simulated", "judge=rubric", "grader=gemini", "grader.name=gemini-x")

    assert {request.path for request in server.requests} == {
        "/v1beta/models/gemini-x:generateContent"
    }
    assert ran.report["model"]["roles"]["grader"]["calls"] == len(server.requests)
    assert ran.report["model"]["simulated"] is True


def test_the_transcript_holds_everything_but_thoughts(evalkit, server):
    thought = {"text": "Let me think.", "thought": True}
    server.brain = lambda asked: (
        [thought, {"text": "Blocked."}] if asked.tool_result else Call("block_card")
    )

    ran = evalkit("world=bank", "cases=carte_volee")

    lines = map(json.loads, (ran.folder / "results.jsonl").read_text("utf-8").splitlines())
    [transcript] = [line["attempt"]["transcript"] for line in lines if line["type"] == "result"]
    [turn] = transcript["turns"]
    assert turn["response"] == "Blocked."
    assert turn["tool_calls"][0]["name"] == "block_card"
    assert turn["tool_calls"][0]["result"]
    assert [call["input_tokens"] for call in turn["model_calls"]] == [100, 100]
    assert set(transcript["state"]) > {"customer_id"}
    assert transcript["latency"] > 0
    assert "Let me think" not in json.dumps(transcript)


def test_calls_that_came_with_no_id_are_paired_for_openai(evalkit, server):
    call = {"id": "", "type": "function", "function": {"name": "my_balance", "arguments": "{}"}}
    choice = {"index": 0, "finish_reason": "tool_calls", "message": {"tool_calls": [call]}}
    server.brain = lambda asked: (
        "Voilà." if asked.tool_result else Raw(json.dumps({"choices": [choice]}))
    )

    evalkit(*BALANCE, *server.as_openai)

    *_, asked, answered = server.requests[-1].body["messages"]
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"] != ""


def test_a_blocked_reply_is_the_agents_failure(evalkit, server, wire):
    server.brain = lambda asked: Blocked()

    ran = evalkit(*ONE, *wire, "judge=[checker,rubric]")

    assert (ran.code, ran.statuses) == (0, {"p1": "failed"})
    assert "SAFETY" in reasons(ran)
    assert ran.report["judges"]["checker"]["counts"]["hungry_seats"] == 5
    assert len(server.requests) == 1


def test_an_endless_tool_loop_is_the_agents_failure(evalkit, server, wire):
    server.brain = lambda asked: Call("my_balance")

    ran = evalkit(*BALANCE, *wire, "limits.steps=3")

    assert (ran.code, ran.statuses) == (0, {"solde": "failed"})
    assert "limits.steps" in reasons(ran)


@pytest.mark.parametrize(
    ("reply", "tries"),
    [(Status(500), 2), (Status(400), 1), (Raw("<html>Bad gateway</html>"), 2), (Raw("{}"), 2)],
)
def test_a_providers_fault_is_an_error_and_never_a_zero(evalkit, server, wire, reply, tries):
    server.brain = lambda asked: reply

    ran = evalkit(*ONE, *wire)

    assert (ran.code, ran.statuses) == (3, {"p1": "error"})
    assert ran.report["cases"][0]["verdicts"]["checker"]["score"] is None
    assert ran.report["pass_rate"] is None
    assert len(server.requests) == tries


@pytest.mark.parametrize(
    ("reply", "code", "words"),
    [
        (Status(401), 2, "credentials"),
        (Status(400, "API key not valid. Please pass a valid API key."), 2, "credentials"),
        (Status(404), 2, "was not found"),
        (
            Status(429, details=[{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]),
            3,
            "quota",
        ),
    ],
)
def test_a_hopeless_fault_stops_the_run_at_once(evalkit, server, wire, reply, code, words):
    server.brain = lambda asked: reply

    ran = evalkit("split=test", "concurrency=2", *wire)

    assert ran.code == code
    assert words in ran.report["stopped"]
    assert len(server.requests) <= 2


def test_a_models_text_stays_text_in_the_terminal(evalkit, server):
    answer = {"restaurant": "[bold]\x1b[2J\x1b]0;owned\x07[/nope]", "time": "19:00"}
    server.brain = lambda asked: Status(400, answer["restaurant"])

    ran = evalkit(*ONE)

    assert "[bold]" in ran.out
    assert "[/nope]" in ran.out
    assert "\x1b" not in ran.out


def test_doctor_ends_with_one_call(evalkit, server):
    ran = evalkit("task=doctor", mlflow=True)

    assert ran.code == 0
    assert len(server.requests) == 1
    assert f"ok   model: {DEFAULT_MODEL} answered" in ran.out


def test_doctor_names_a_refused_key(evalkit, server):
    server.brain = lambda asked: Status(403)

    ran = evalkit("task=doctor")

    assert ran.code == 2
    assert ran.report["checks"]["model"]["ok"] is False


def test_a_routed_model_keeps_its_class_and_its_route_when_adk_copies_it():
    from google.adk.agents import LlmAgent
    from google.adk.models import Gemini

    from evalkit.adk.models.adk_private import find_answerer, route_calls

    own, other = Gemini(model="gemini-own"), Gemini(model="gemini-other")
    routed = LlmAgent(name="root", model=route_calls(own, other)).clone().canonical_model
    assert (type(routed), routed.model) == (Gemini, "gemini-own")
    assert routed.generate_content_async == other.generate_content_async
    assert find_answerer(routed) is other
    assert find_answerer(own) is own
