import json
import shutil

import pytest

from evalkit.config.models import DEFAULT_MODEL
from support.server import Status, simulating

AGENT = """
from google.adk.agents import LlmAgent
root_agent = LlmAgent(name="clerk", model="gemini-clerk", instruction="Answer.")
"""


def manifest(ran):
    return json.loads((ran.folder / "run.json").read_text())


def marks(request):
    ids = json.loads(request.text)["criteria"]
    return json.dumps({"marks": [{"id": name, "reason": "So.", "met": True} for name in ids]})


def test_stored_answers_are_judged_without_the_agent_or_its_key(evalkit, server, monkeypatch):
    server.brain = simulating("dinner")
    first = evalkit("model=gemini", "cases=[p1,p2]", "repeats=2")
    monkeypatch.delenv("GOOGLE_API_KEY")

    ran = evalkit("task=rejudge", f"run={first.folder}", "judge=comparator", "audit=checker")

    assert ran.code == 0 and len(server.requests) == 4 and ran.report["model"]["calls"] == 0
    assert manifest(ran)["source"] == manifest(first)["id"]
    assert ran.report["model"]["name"] == DEFAULT_MODEL
    for old, new in zip(first.report["cases"], ran.report["cases"], strict=True):
        assert (new["response"], new["audit"]) == (old["response"], old["verdicts"])
        assert list(new["verdicts"]) == ["comparator"]


def test_cases_and_fail_under_are_honoured(evalkit):
    first = evalkit("judge=comparator", "cases=[p1,p2]")
    ran = evalkit(
        "task=rejudge", f"run={first.folder}", "judge=checker", "cases=p2", "fail_under=1"
    )
    assert (ran.code, ran.statuses) == (1, {"p2": "failed"})


def test_it_resumes_and_simulated_answers_stay_simulated(evalkit, server):
    first = evalkit("model=simulated", "cases=[p1,p2,p3]")
    server.brain = marks
    grading = ("judge=rubric", "judge.rubric.samples=1", "model=gemini")
    cut = evalkit(
        "task=rejudge", f"run={first.folder}", *grading, "cases=[p1,p2]", "limits.calls=1"
    )
    assert cut.code == 3

    ran = evalkit(f"resume={cut.folder}", "limits.calls=null")

    assert (ran.code, ran.folder, len(server.requests)) == (0, cut.folder, 2)
    assert ran.report["model"]["simulated"] and "Pass rate (simulated)" in ran.out
    again = evalkit("task=rejudge", f"run={ran.folder}", "judge=checker")
    assert again.report["model"]["simulated"]


def test_a_missing_answer_is_incomplete_until_its_run_is_finished(evalkit, server):
    host = simulating("dinner")
    server.brain = lambda request: Status(500) if len(server.requests) == 2 else host(request)
    first = evalkit("cases=[p1,p2]", "limits.retries=0", "concurrency=1")
    ran = evalkit("task=rejudge", f"run={first.folder}", "judge=comparator")
    assert ran.code == 3 and "no answer for 1" in ran.out

    evalkit(f"resume={first.folder}")
    assert evalkit(f"resume={ran.folder}").statuses == {"p1": "passed", "p2": "passed"}


def test_the_agents_folder_is_needed_only_by_a_grader_that_follows_it(evalkit, server, tmp_path):
    (tmp_path / "clerk").mkdir()
    (tmp_path / "clerk/agent.py").write_text(AGENT)
    (tmp_path / "exam.csv").write_text("id,prompt,reference\nhi,Hi.,Hello.\n")
    (tmp_path / "rubric.txt").write_text("The answer is polite.\n")
    first = evalkit("world=evalset", "world.path=exam.csv", "agent.path=clerk", "judge=comparator")
    server.brain = marks
    rejudge = ("task=rejudge", f"run={first.folder}")
    rubric = (*rejudge, "judge=rubric", "judge.rubric.file=rubric.txt")
    assert evalkit(*rubric).code == 0 and "gemini-clerk" in server.requests[-1].path

    shutil.rmtree(tmp_path / "clerk")
    assert evalkit(*rejudge).statuses == {"hi": "passed"}
    assert evalkit(*rubric, "grader=gemini").statuses == {"hi": "passed"}
    refused = evalkit(*rubric)
    assert refused.code == 2 and "grader=gemini" in refused.out


@pytest.mark.parametrize(
    ("argument", "complaint"),
    [
        ("run=null", "needs run=RUN"),
        ("cases=p2", "Unknown stored case 'p2'"),
        ("instruction=careful", "cannot change stored transcripts"),
    ],
)
def test_bad_input(evalkit, argument, complaint):
    ran = evalkit("task=rejudge", f"run={evalkit('cases=p1').folder}", argument)
    assert ran.code == 2 and complaint in ran.out


HEADING = "id,prompt,must mention\n"


@pytest.fixture
def table(evalkit, server, tmp_path):
    """The cases of a run that has passed, with an agent that always says Monday."""
    (tmp_path / "clerk").mkdir()
    (tmp_path / "clerk/agent.py").write_text(AGENT)
    path = tmp_path / "exam.csv"
    path.write_text(f"{HEADING}a,When?,Monday\nb,Which day?,Monday\nc,And then?,Monday\n")
    server.brain = lambda request: "On Monday."
    exam = ("world=evalset", "world.path=exam.csv", "agent.path=clerk", "fail_under=1")
    assert evalkit(*exam).code == 0
    return path


@pytest.mark.parametrize("name", ["exam.csv", "strict.csv"])
def test_answers_are_judged_by_todays_expectations(evalkit, table, name):
    rows = "a,When?,Friday\nb,Where?,Paris\nnew,Who?,Ann\n"
    table.with_name(name).write_text(HEADING + rows)
    chosen = [] if name == table.name else ["world=evalset", f"world.path={name}"]
    ran = evalkit("task=rejudge", "run=last", *chosen)

    assert (ran.code, ran.statuses) == (1, {"a": "failed", "b": "passed", "c": "passed"})
    out = " ".join(ran.out.split())
    assert "which have changed: 1 case (a)" in out
    assert "something else now, so judged by the stored expectations: 1 case (b)" in out
    assert "today's cases, so judged by the stored expectations: 1 case (c)" in out
    assert "no answer to them: 1 case (new)" in out

    table.with_name(name).write_text(HEADING + rows.replace("Friday", "Monday"))
    assert "expectations changed" in " ".join(evalkit(f"resume={ran.folder}").out.split())


def test_a_renamed_case_is_found_by_its_question(evalkit, table):
    table.write_text(f"{HEADING}b,When?,Friday\na,Which day?,Monday\nc,And then?,Monday\n")

    ran = evalkit("task=rejudge", "run=last")
    assert ran.statuses == {"a": "failed", "b": "passed", "c": "passed"}


def test_only_a_file_that_is_gone_leaves_the_stored_expectations(evalkit, table):
    assert "expectations" not in evalkit("task=rejudge", "run=last").out
    rejudge = ("task=rejudge", "run=last", "judge=assertions", "judge.assertions.max_seconds=99")
    mistyped = evalkit(*rejudge, "world=evalset", "world.path=mistyped.csv")
    assert mistyped.code == 2 and "Nothing is at" in mistyped.out
    table.write_text(f"{HEADING}a,When?,Friday\na,Where?,Paris\n")
    assert evalkit(*rejudge).code == 2

    table.unlink()
    ran = evalkit(*rejudge)
    assert ran.code == 0 and "stored expectations" in " ".join(ran.out.split())


def test_the_new_run_names_the_agent_that_answered(evalkit, table):
    assert evalkit("task=rejudge", "run=last", "agent.path=nope").code == 0
    assert evalkit("run=last").code == 0
