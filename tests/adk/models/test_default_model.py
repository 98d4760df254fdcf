"""A first run with a new key works: no role falls back on a retired model."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from evalkit.config.models import DEFAULT_MODEL
from support.command import ROOT
from support.own import case, examine, source
from support.server import Status, simulating

GONE = Status(404, "This model is no longer available to new users.")
VALID = '{"is_the_agent_response_valid": "valid"}'
CRITERIA = {
    "bot/agent.py": source("root_agent = Agent(name='bot', model='gemini-3.5-flash')"),
    "test_config.json": {"criteria": {"final_response_match_v2": 0.8}},
}


def for_new_keys(brain):
    return lambda request: GONE if "/gemini-2." in request.path else brain(request)


def called(server):
    return {re.search("models/(.+):", request.path)[1] for request in server.requests}


def test_litellm_knows_of_no_end_to_the_default_model():
    path = Path(find_spec("litellm").origin).with_name(
        "model_prices_and_context_window_backup.json"
    )
    table = json.loads(path.read_bytes())
    for name in (DEFAULT_MODEL, f"gemini/{DEFAULT_MODEL}", f"vertex_ai/{DEFAULT_MODEL}"):
        assert not table[name].get("deprecation_date"), "Move DEFAULT_MODEL to a later model."


def test_the_examples_name_the_default_model():
    """They spell it out, as a user's agent would."""
    texts = (path.read_text("utf-8") for path in (ROOT / "examples").rglob("*.py"))
    assert {name for text in texts for name in re.findall(r"gemini-[\w.-]+", text)} == {
        DEFAULT_MODEL
    }


def test_the_demo_finishes(evalkit, server):
    server.brain = for_new_keys(simulating("dinner"))
    demo = re.search(r"python -m evalkit (.+)", (ROOT / "Makefile").read_text("utf-8"))

    ran = evalkit(*demo[1].split())

    assert (ran.code, ran.report["graded_cases"]) == (0, 8), ran.out
    assert called(server) == {DEFAULT_MODEL}
    assert "thinkingConfig" not in server.requests[0].body["generationConfig"]


@pytest.mark.oldest_adk
def test_criteria_that_name_no_judge_model_finish(evalkit, server):
    server.brain = for_new_keys(lambda request: VALID)

    ran = examine(evalkit, CRITERIA)

    assert (ran.code, ran.statuses) == (0, {"a": "passed"}), ran.out
    assert called(server) == {"gemini-3.5-flash", DEFAULT_MODEL}


def test_gepa_finishes_with_our_grader(evalkit, server):
    server.brain = for_new_keys(simulating("dinner"))

    ran = evalkit("loop=gepa", "loop.budget=30", "world.generate.test=4", "judge=[checker,rubric]")

    assert (ran.report["unfinished"], ran.report["counts"]["error"]) == (0, 0), ran.out
    assert ran.report["gate"]["decision"]
    assert all(ran.report["model"]["roles"][role]["calls"] for role in ("agent", "coach", "grader"))
    assert called(server) == {DEFAULT_MODEL}


@pytest.mark.parametrize("roles", [(), ("model=gemini", "grader=gemini")])
def test_one_key_replaces_the_default_in_every_role(evalkit, server, roles):
    server.brain = simulating("dinner")

    evalkit("default_model=gemini-2.5-flash", "judge=[checker,rubric]", "cases=p1", *roles)

    assert called(server) == {"gemini-2.5-flash"}
    config = server.requests[0].body["generationConfig"]
    assert (config["temperature"], *config["thinkingConfig"].values()) == (0, 0)  # the codelab's


def test_criteria_resume_on_the_default_that_the_run_had(evalkit, server):
    server.brain = lambda request: VALID
    cases = [case("a"), case("b")]
    cut = examine(evalkit, CRITERIA, "default_model=gemini-old", "limits.calls=7", cases=cases)
    assert cut.code == 3

    ran = evalkit(f"resume={cut.folder}", "limits.calls=null")

    assert ran.statuses == {"a": "passed", "b": "passed"}, ran.out
    assert called(server) == {"gemini-3.5-flash", "gemini-old"}
