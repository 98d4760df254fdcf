"""Settings suit the model, a model that cannot serve is named, and tokens are priced rightly."""

import json
import re

import pytest

from evalkit.adk.models.generation_config import ignores_sampling, takes_minimal_thinking
from support.own import examine, source
from support.server import Raw, Status

ONE = "cases=p1"


@pytest.mark.parametrize(
    ("model", "option", "sent"),
    [
        ("gemini-3.5-flash", "thinking_budget=0", "MINIMAL"),
        ("gemini-3.8-flash", "thinking_level=minimal", "LOW"),
        ("gemini-99-flash", "thinking_level=minimal", "LOW"),
        ("gemini-3.1-pro-preview", "thinking_budget=0", "LOW"),
        ("gemini-2.5-pro", "thinking_budget=0", 128),
        ("gemini-2.5-flash", "thinking_level=medium", 8192),
    ],
)
def test_thinking_is_asked_for_as_the_model_takes_it(evalkit, server, model, option, sent):
    ran = evalkit("cases=[p1,p2]", "model=gemini", f"model.name={model}", f"model.{option}")

    assert list(server.requests[0].body["generationConfig"]["thinkingConfig"].values()) == [sent]
    assert ran.out.count(f"{model} does not take {option}") == 1


@pytest.mark.oldest_adk
@pytest.mark.parametrize(
    ("kind", "name", "temperature"),
    [
        ("litellm", "openai/gpt-5-mini", None),
        ("litellm", "openai/gpt-4o", 0),
        ("openai", "gpt-5-mini", None),
        ("openai", "qwen3", 0),
        ("openai", "gemini-3.8-flash", None),
    ],
)
def test_no_refused_temperature_and_no_cap_unasked(
    evalkit, server, monkeypatch, kind, name, temperature
):
    monkeypatch.setenv("OPENAI_API_KEY", "loopback-openai-1")

    ran = evalkit(ONE, f"model={kind}", f"model.name={name}", f"model.base_url={server.url}")

    [request] = server.requests
    assert request.body.get("temperature") == temperature
    assert ("does not take temperature=0" in ran.out) == (temperature is None)
    assert not {"max_tokens", "max_completion_tokens"} & set(request.body)


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("gemini-3.8-flash", None),
        ("gemini-3.5-flash-lite", None),
        ("gemini-3.10-pro", None),
        ("gemini-4-flash", None),
        ("gemini-3.5-flash", 0.2),
    ],
)
def test_a_temperature_that_gemini_would_ignore_is_not_sent(evalkit, server, name, sent):
    ran = evalkit("cases=[p1,p2]", "model=gemini", f"model.name={name}", "model.temperature=0.2")

    assert server.requests[0].body.get("generationConfig", {}).get("temperature") == sent
    assert ran.out.count(f"{name} does not take temperature=0.2") == (sent is None)


def test_an_agents_own_settings_are_sent_as_they_ship_and_named_as_ignored(evalkit, server):
    agent = """
        config = {"temperature": 0, "top_k": 1}
        root_agent = Agent(name="root", model="gemini-3.8-flash", generate_content_config=config)
    """

    ran = examine(evalkit, {"bot/agent.py": source(agent)})

    assert server.requests[0].body["generationConfig"] == {"temperature": 0, "topK": 1}
    assert "ignores temperature=0" in ran.out and "ignores top_k=1" in ran.out


@pytest.mark.parametrize(
    "comparison",
    [
        ("-m", ONE, "model.temperature=0,1"),
        ("task=gate", "world.generate.test=2", "baseline_model=gemini", "model.temperature=0"),
    ],
)
def test_temperatures_are_compared_only_where_they_have_an_effect(evalkit, server, comparison):
    ran = evalkit(*comparison, "model=gemini")
    assert (ran.code, server.requests) == (2, [])
    assert "model.temperature=0 has no effect on gemini-3.8-flash" in ran.out

    assert evalkit(*comparison, "model=gemini", "default_model=gemini-3.5-flash").code < 2
    assert server.requests


def test_litellm_agrees_on_what_each_gemini_takes():
    import litellm

    chat = {k: row for k, row in litellm.model_cost.items() if row.get("mode") == "chat"}
    flashes = {k: row for k, row in chat.items() if re.match(r"gemini-[3-9].*-flash", k)}
    assert flashes
    for name, row in flashes.items():
        assert ignores_sampling(name) == (row.get("supports_sampling_params") is False), name
        minimal = row.get("supports_minimal_reasoning_effort") is not False
        assert takes_minimal_thinking(name) == minimal, name


def test_a_cap_that_is_asked_for_is_sent(evalkit, server):
    evalkit(ONE, *server.as_openai, "model.max_tokens=99")

    assert server.requests[0].body["max_tokens"] == 99


@pytest.mark.parametrize(
    "agent",
    [
        "from google.adk.tools import google_search\nroot_agent = llm('a', tools=[google_search])",
        "from google.adk.code_executors import BuiltInCodeExecutor\n"
        "root_agent = llm('root', sub_agents=[llm('a', code_executor=BuiltInCodeExecutor())])",
    ],
)
def test_a_built_in_tool_that_the_model_lacks_is_refused_before_any_call(evalkit, server, agent):
    ran = examine(evalkit, {"bot/agent.py": source(agent)}, *server.as_openai)

    assert (ran.code, server.requests) == (2, [])
    assert "The agent a uses" in ran.out
    assert "tiny lacks it" in ran.out


def test_a_server_that_says_its_model_has_no_tools_stops_the_run(evalkit, server):
    server.brain = lambda asked: Status(400, "library/tiny:latest does not support tools")

    ran = evalkit("world=bank", "concurrency=1", *server.as_openai)

    assert (ran.code, len(server.requests)) == (2, 1)
    assert "model.name" in ran.report["stopped"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "of the agent host, set by default_model."),
        (("model=gemini", "model.name=gemini-x"), "of the agent host, set by model.name."),
        (
            ("model=simulated", "judge=rubric", "grader=gemini"),
            "of the grader, set by grader.name.",
        ),
    ],
)
def test_a_missing_model_is_traced_to_its_role_and_key(evalkit, server, arguments, words):
    server.brain = lambda asked: Status(404)

    ran = evalkit(ONE, *arguments)

    assert ran.code == 2
    assert words in ran.report["stopped"]


def test_a_missing_model_is_traced_to_its_line(evalkit, server):
    server.brain = lambda asked: Status(404)
    agent = source("# gemini-x\nroot_agent = Agent(name='root', model='gemini-x')")

    ran = examine(evalkit, {"bot/agent.py": agent})

    line = len(agent.splitlines())
    assert f"of the agent root, set by bot/agent.py:{line}." in ran.report["stopped"]


def test_apigee_needs_no_gemini_key_for_another_providers_model(evalkit, server, monkeypatch):
    monkeypatch.delenv("GOOGLE_API_KEY")
    said = {"finish_reason": "stop", "message": {"role": "assistant", "content": "Hello."}}
    server.brain = lambda asked: Raw(json.dumps({"choices": [said]}))
    agent = f"""
        from google.adk.models.apigee_llm import ApigeeLlm
        model = ApigeeLlm(model="apigee/openai/gpt-4o", proxy_url="{server.url}")
        root_agent = Agent(name="root", model=model)
    """

    assert examine(evalkit, {"bot/agent.py": source(agent)}).statuses == {"a": "passed"}


@pytest.mark.parametrize(("model", "billed_in"), [("gemini-3.5-flash", 10_280), ("own", 11_000)])
def test_tool_use_is_input_and_cached_input_is_cheaper(evalkit, server, model, billed_in):
    usage = {
        "promptTokenCount": 1000,
        "cachedContentTokenCount": 800,
        "toolUsePromptTokenCount": 10_000,
        "candidatesTokenCount": 10,
        "thoughtsTokenCount": 40,
        "totalTokenCount": 11_050,
    }
    said = {"content": {"parts": [{"text": "Hello."}]}, "finishReason": "STOP"}
    server.brain = lambda asked: Raw(json.dumps({"candidates": [said], "usageMetadata": usage}))

    ran = evalkit(
        ONE, "model=gemini", f"model.name={model}", "model.price_in=2", "model.price_out=10"
    )

    used = ran.report["model"]
    assert (used["input_tokens"], used["cached_tokens"], used["output_tokens"]) == (11_000, 800, 50)
    assert used["cost"] == pytest.approx((billed_in * 2 + 50 * 10) / 1e6)
