"""MLflow's scorers as judges: `judge=mlflow`."""

import json

import pytest

from support import own
from support.server import Call, Status

AGENT = own.source("""
    def find(order: str) -> dict:
        return {"status": "late"}

    root_agent = llm("root", tools=[find])
""")

CODE = """
import numpy
from mlflow.entities import Feedback
from mlflow.genai import scorer

@scorer
def truth(inputs, outputs): return inputs == {"question": "Where is A1?"} and "late" in outputs
@scorer
def number(outputs): return numpy.float64(0.25)
@scorer
def rating(expectations): return "Yes" if expectations["team"] == "billing" else "no"
@scorer
def reasoned(outputs): return Feedback(value="no", rationale="It gives no date.")
@scorer
def several():
    return [Feedback(name="kind", value=True), Feedback(name="brief", value=0, rationale="Long.")]
@scorer(pass_if=lambda words: words < 5)
def words(outputs): return len(outputs.split())
@scorer
def traced(trace):
    [call] = trace.search_spans(span_type="TOOL")
    return (call.name, call.inputs, call.outputs) == ("find", {"order": "A1"}, {"status": "late"})
@scorer
def silent(): return None
@scorer
def crashes(outputs): raise KeyError("day")
@scorer
def errs(): return [Feedback(value=False), Feedback(error="The index is down.")]
@scorer
def unbounded(outputs): return len(outputs)
@scorer
def unrated(): return "maybe"

every = [truth, number, rating, reasoned, several, words, traced, silent, crashes, errs, unbounded,
         unrated]
def plain(outputs): return True
"""

BUILT_IN = """
from mlflow.genai import scorer
from mlflow.genai.scorers import ConversationCompleteness, Correctness, ToolCallCorrectness

correct = Correctness(model="openai:/tiny")
calls = ToolCallCorrectness(model="openai:/tiny", should_exact_match=True)
whole = ConversationCompleteness(model="openai:/tiny")

@scorer
def chat(inputs):
    return [each["content"] for each in inputs["messages"]] == ["Hi", "It is late.", "Thanks"]
"""


def answer(request):
    return "It is late." if request.tool_result else Call("find", {"order": "A1"})


def verdicts(ran):
    return {case["id"]: case["verdicts"] for case in ran.report["cases"]}


def test_each_kind_of_result_becomes_a_verdict_and_no_error_a_failure(evalkit, server):
    server.brain = answer
    case = own.case(say="Where is A1?", evalkit={"facts": {"team": "billing"}})
    files = {"bot/agent.py": AGENT, "checks.py": CODE}
    ran = own.examine(
        evalkit, files, "judge=mlflow", "judge.mlflow.scorer=checks.py:every", cases=[case]
    )
    given = verdicts(ran)["a"]
    assert {name: (each["status"], each["score"]) for name, each in given.items()} == {
        **dict.fromkeys(("truth", "rating", "words", "traced"), ("passed", 1)),
        "number": ("failed", 0.25),
        "reasoned": ("failed", 0),
        "several": ("failed", 0.5),
        "silent": ("skipped", None),
        **dict.fromkeys(("crashes", "errs", "unbounded", "unrated"), ("error", None)),
    }
    assert ran.code == 3
    assert given["reasoned"]["reasons"] == ["It gives no date."]
    assert given["several"]["reasons"] == ["brief is 0. Long.", "kind is True."]
    assert "KeyError: 'day' (checks.py, line" in given["crashes"]["reasons"][0]
    assert "The index is down." in given["errs"]["reasons"][0]
    assert "pass_if" in given["unbounded"]["reasons"][0]


def test_built_in_scorers_work_from_a_project_file_in_another_folder(evalkit, server, monkeypatch):
    def brain(request):
        if not request.path.endswith("/chat/completions"):
            return answer(request) if request.text != "Thanks" else "Bye."
        if "Broken" in request.text:
            return Status(400, "no such model")
        return json.dumps(
            {"result": "no" if "early" in request.text else "yes", "rationale": "Hm."}
        )

    server.brain = brain
    monkeypatch.setenv("OPENAI_API_BASE", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", server.key)
    find = [{"name": "find", "args": {"order": "A1"}}]
    talk = own.case("talk", reference=None)
    talk["conversation"] += own.case(say="Thanks", reference=None)["conversation"]
    cases = [
        own.case("right", "Where?", "Late.", find),
        own.case("wrong", "And B2?", "It is early.", [{"name": "find", "args": {"order": "B2"}}]),
        own.case("broken", "Broken", "Late."),
        talk,
    ]
    scorers = {name: f"checks.py:{name}" for name in ("correct", "calls", "whole", "chat")}
    project = {
        "world": {"kind": "evalset", "path": "exam.evalset.json"},
        "agent": {"path": "bot"},
        "tools": {"live": "all"},
        "judge": {"mlflow": {"scorer": scorers}},
    }
    files = {"bot/agent.py": AGENT, "checks.py": BUILT_IN, "evalkit.yaml": project}
    own.write(evalkit.folder / "team", files | {"exam.evalset.json": own.evalset(*cases)})
    ran = evalkit("config=team/evalkit.yaml")

    given = verdicts(ran)
    statuses = {id: (v["correct"]["status"], v["calls"]["status"]) for id, v in given.items()}
    assert statuses == {
        "right": ("passed", "passed"),
        "wrong": ("failed", "failed"),
        "broken": ("error", "skipped"),
        "talk": ("skipped", "skipped"),
    }
    assert given["wrong"]["correct"]["reasons"] == ["Hm."]
    assert "no such model" in given["broken"]["correct"]["reasons"][0]
    assert "expected_response" in given["talk"]["correct"]["reasons"][0]
    assert [given["talk"][name]["status"] for name in ("whole", "chat")] == ["passed", "passed"]
    [asked] = [r.text for r in server.requests if "Thanks" in r.text and "Bye." in r.text]
    assert asked.index("It is late.") < asked.index("Thanks")
    assert "not counted, capped" in ran.out
    assert not list(evalkit.folder.rglob("ml*")), "a scorer's own traces made a store"


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        ("null", "name one with judge.mlflow.scorer="),
        ("checks.py:plain", "is no MLflow scorer"),
        ("mlflow.genai.scorers:Guidelines", "needs arguments"),
        ("[checks.py:truth,checks.py:every]", "two scorers called 'truth'"),
    ],
)
def test_what_is_no_scorer_is_refused_before_the_run(evalkit, server, scorer, message):
    ran = own.examine(evalkit, {"checks.py": CODE}, "judge=mlflow", f"judge.mlflow.scorer={scorer}")
    assert (ran.code, server.requests) == (2, [])
    assert message in " ".join(ran.out.split())
