"""Our judges as a scorer of MLflow's: `evalkit.mlflow_scorer`."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evalkit import BadInput, Case, Exchange, ToolCall, Transcript, Turn, mlflow_scorer
from evalkit.grading import Assertions, to_scorer_arguments
from support import own
from support.server import Call, Status

pytestmark = pytest.mark.usefixtures("evalkit")  # for its empty working folder

ASKED = {"question": "Where is A1?"}
FIND = {"expected_tool_calls": [{"name": "find", "arguments": {"order": "A1"}}]}


def score(scorer, **row):
    return {each.name: each for each in scorer.run(**row)}


def grade(request):
    brief = json.loads(request.text)
    said = brief["conversation"][-1]["answer"]
    if said == "Down.":
        return Status(400, "the grader is down")
    marks = [{"id": id, "reason": "No date.", "met": "May" in said} for id in brief["criteria"]]
    return json.dumps({"marks": marks})


@pytest.mark.parametrize(
    "outputs",
    [
        "It is late.",
        {"response": "It is late.", "seconds": 2},
        {"choices": [{"message": {"role": "assistant", "content": "It is late."}}]},
        {"messages": [{"role": "user", "content": "?"}, {"content": "It is late."}]},
        {"output": [{"content": [{"type": "output_text", "text": "It is late."}]}]},
        {"candidates": [{"content": {"parts": [{"text": "It is late.", "thought": None}]}}]},
        {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": "It is late."}]},
    ],
)
def test_the_answer_is_found_in_the_usual_shapes(outputs):
    scorer = mlflow_scorer("judge=assertions", "judge.assertions.equals=It is late.")
    assert score(scorer, inputs=ASKED, outputs=outputs)["assertions"].value is True


def test_a_row_passes_fails_is_skipped_or_errs_with_the_judges_reasons():
    scorer = mlflow_scorer(judge=["comparator", "assertions", "trajectory"])
    wanted = {"expected_response": "It is late.", "contains": ["May"]}
    given = score(scorer, inputs=ASKED, outputs="It is late.", expectations=wanted)
    assert {name: (each.value, each.metadata["status"]) for name, each in given.items()} == {
        "comparator": (True, "passed"),
        "assertions": (False, "failed"),
        "trajectory": (None, "skipped"),
    }
    assert given["assertions"].rationale == 'Missing: "May"'
    assert given["comparator"].metadata["score"] == "1.0"
    for row, name, cause in [
        ({"inputs": ASKED, "outputs": "Late.", "expectations": FIND}, "trajectory", "no trace"),
        ({"inputs": ASKED, "expectations": wanted}, "comparator", "no outputs"),
        ({"inputs": {"a": "x", "b": "y"}, "outputs": "Late."}, "comparator", "found 'a', 'b'"),
    ]:
        feedback = score(scorer, **row)[name]
        assert feedback.value is None and cause in feedback.error_message


def test_a_grader_serves_many_threads_and_sees_the_conversation(server):
    server.brain = grade
    scorer = mlflow_scorer(judge={"rubric": {"samples": 1}}, grader="gemini")
    said = [("user", "Hi"), ("assistant", "Hello."), ("user", "When?")]
    row = {
        "inputs": {"messages": [{"role": role, "content": text} for role, text in said]},
        "expectations": {"guidelines": ["Gives a date."]},
    }
    with ThreadPoolExecutor() as pool:
        given = pool.map(lambda x: score(scorer, outputs=x, **row), ["In May.", "Soon.", "Down."])
        good, bad, broken = (each["rubric"] for each in given)
    assert (good.value, bad.value, broken.value) == (True, False, None)
    assert "No date." in bad.rationale and "the grader is down" in broken.error_message
    turns = json.loads(server.requests[0].text)["conversation"]
    assert [turn["user"] for turn in turns] == ["Hi", "When?"]


def test_the_project_files_judges_grade_a_trace_of_ours(evalkit):
    project = {
        "world": {"kind": "evalset", "path": "cases.csv"},
        "judge": {"trajectory": {"forbidden": ["refund"]}},
    }
    own.write(evalkit.folder, {"evalkit.yaml": project, "cases.csv": "prompt\nHi\n"})
    scorer = mlflow_scorer()

    def judge(*names, turns=1, error=None):
        calls = [ToolCall(name=name, args={"order": "A1"}) for name in names]
        transcript = Transcript(turns=[Exchange(user="Hi", tool_calls=calls)] * turns, error=error)
        case = Case(id="a", turns=[Turn(user="Hi")] * turns)
        trace = to_scorer_arguments(case, transcript)["trace"]
        root = trace.data.spans[0]
        row = {"inputs": root.inputs, "outputs": root.outputs, "trace": trace}
        return score(scorer, expectations=FIND, **row)["trajectory"]

    assert judge("find").value is True
    paid = judge("find", "refund")
    assert (paid.value, paid.metadata["forbidden_calls"]) == (False, "1")
    assert "quota" in judge("find", error="Out of quota.").error_message
    assert "task=rejudge" in judge("find", turns=2).error_message


def test_a_trace_of_ours_is_judged_by_the_expectations_that_it_holds():
    asserted = Assertions(contains=["late"], max_tokens=10, max_seconds=5)
    case = Case(id="a", turns=[Turn(user="Hi")], forbidden=["refund"], assertions=asserted)
    done = Exchange(
        user="Hi",
        response="It is late.",
        tool_calls=[ToolCall(name="refund")],
        model_calls=[{"model": "m", "input_tokens": 9, "output_tokens": 3}],
    )
    trace = to_scorer_arguments(case, Transcript(turns=[done], latency=2))["trace"]
    root = trace.data.spans[0]
    wanted = {each.name: each.value for each in trace.search_assessments(type="expectation")}

    given = score(
        mlflow_scorer(judge=["trajectory", "assertions"]),
        inputs=root.inputs,
        outputs=root.outputs,
        expectations=wanted,
        trace=trace,
    )

    assert given["trajectory"].rationale == "Forbidden: refund()"
    assert given["assertions"].rationale.splitlines() == [
        "Over max_tokens (12, against 10)",
        'Present: "late"',
        "Within max_seconds (2 s, against 5)",
    ]


def test_a_simulated_grader_is_labelled_and_a_judge_that_cannot_work_refused(capsys):
    scorer = mlflow_scorer(world="dinner", judge="rubric")
    assert "simulated" in capsys.readouterr().err
    assert score(scorer, inputs=ASKED, outputs="No.")["rubric"].metadata["simulated"] == "true"
    with pytest.raises(BadInput, match=r"judge\.checker\.function"):
        mlflow_scorer(judge="checker")


@pytest.mark.slow
def test_mlflows_harness_applies_them_to_rows_and_to_adks_traces(evalkit, server):
    """In a process of its own, since MLflow and OpenTelemetry set themselves up globally."""
    server.brain = lambda request: (
        "It is late." if request.tool_result else Call("find", {"order": "A1"})
    )
    ran = subprocess.run(
        [sys.executable, Path(__file__).with_name("harness.py")],
        env=os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{evalkit.folder}/mlflow.db"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert ran.returncode == 0, ran.stderr
    found = json.loads(ran.stdout.splitlines()[-1])
    assert found["rows"] == {
        "mean": 0.5,
        "stored": [["error", "failed"], ["passed", "skipped"]],
    }
    assert found["predicted"] == {"comparator": True, "trajectory": True}
    assert found["traces"] == {
        "schema 1": {"comparator": True, "trajectory": True},
        "schema 2": {"comparator": True, "trajectory": True},
    }
    assert "lacks the arguments" in found["uncaptured"]["trajectory"]
    assert found["uncaptured"]["comparator"] is True
