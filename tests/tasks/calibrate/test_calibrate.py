import json
import re
from itertools import count

import pytest

from evalkit.config.compose import load
from evalkit.job.prepare import build_context
from evalkit.tasks.calibrate.subjects import calibration_warnings
from support.server import Blocked, Status, simulating

RUBRIC = ("judge=rubric", "judge.rubric.samples=1")


def found(ran, judge):
    return ran.report["calibration"]["judges"][judge]


def marks(request, met):
    ids = json.loads(request.text)["criteria"]
    return json.dumps({"marks": [{"id": name, "reason": "So.", "met": met} for name in ids]})


def warned(*overrides):
    settings = load(overrides)
    context = build_context(settings)
    return " ".join(
        calibration_warnings(settings.judge, context.world, context.models, settings.runs_dir)
    )


def test_the_comparator_fails_a_right_booking_and_passes_a_wrong_one(evalkit, server):
    server.brain = lambda request: json.dumps(
        {
            "restaurant": "Pho Saigon",
            "time": "19:00",
            "reason": "Steaming broth, quick service, gentle prices, plenty on offer for vegans; "
            "nobody should leave hungry, grumpy or broke after a short stroll across town tonight.",
        }
        if re.search(r"^\W*Nadia\b", request.text, re.MULTILINE)
        else {"restaurant": "Smoke & Barrel", "time": "19:00", "reason": "It is the best-rated."}
    )
    exam = evalkit("cases=[p1,p2]")
    assert exam.statuses == {"p1": "passed", "p2": "failed"}

    ran = evalkit("task=calibrate", f"run={exam.folder}", "judge=comparator")

    agreement = found(ran, "comparator")
    assert ran.code == 0 and len(server.requests) == 2
    assert {each["id"]: each["kind"] for each in agreement["disagreements"]} == {
        "p1": "right_failed",
        "p2": "wrong_passed",
    }
    assert (agreement["kappa"], agreement["finding"]) == (-1, "chance")
    assert "right, but failed" in ran.out and "Tom went hungry" in ran.out


def test_without_a_run_the_agent_sits_the_exam_first(evalkit):
    ran = evalkit("task=calibrate", "judge=[comparator,checker]")
    assert list(ran.report["calibration"]["judges"]) == ["comparator"]
    assert sum(found(ran, "comparator")["confusion"].values()) == ran.report["model"]["calls"] == 8
    assert ran.report["calibration"]["simulated"] and "8 cases, simulated" in ran.out


def test_it_says_when_kappa_is_undefined(evalkit):
    ran = evalkit("task=calibrate", "judge=comparator", "instruction=careful", "cases=[p1,p2]")
    assert found(ran, "comparator")["kappa"] is None and "kappa is undefined" in ran.out
    assert "could not be measured" in warned("judge=comparator")


def test_a_grader_is_asked_again_past_the_cache(evalkit, server):
    exam = evalkit("model=simulated", "cases=p1")
    turn = count()
    server.brain = lambda request: marks(request, met=next(turn) != 1)
    ran = evalkit("task=calibrate", f"run={exam.folder}", *RUBRIC, "grader=gemini", "cache=true")
    steadiness = found(ran, "rubric")["steadiness"]
    assert (steadiness["answers"], steadiness["changed"], len(server.requests)) == (1, 1, 3)


def test_errors_and_faults_are_counted_apart_and_a_resume_mends_errors(evalkit, server):
    host = simulating("dinner")
    server.brain = lambda request: Blocked() if len(server.requests) == 1 else host(request)
    exam = evalkit("cases=[p1,p2]", "concurrency=1")
    server.brain = lambda request: Status(500)
    ran = evalkit("task=calibrate", f"run={exam.folder}", *RUBRIC, "limits.retries=0")
    assert ran.code == 3 and found(ran, "rubric")["cases"] == 0
    assert found(ran, "rubric")["left_out"] == {"error": 1, "skipped": 0, "fault": 1}

    server.brain = lambda request: marks(request, met=False)
    resumed = evalkit(f"resume={ran.folder}")
    assert resumed.code == 0 and found(resumed, "rubric")["confusion"]["wrong_failed"] == 1


def test_an_error_on_being_asked_again_is_named(evalkit, server):
    server.brain = simulating("dinner")
    exam = evalkit("cases=[p1]")
    server.requests.clear()
    server.brain = lambda request: marks(request, met=True) if len(server.requests) == 1 else "Yes."
    ran = evalkit("task=calibrate", f"run={exam.folder}", *RUBRIC, "calibrate.again=1")
    assert ran.code == 3 and found(ran, "rubric")["cases"] == 1
    assert "1 attempt ended in error. The cause: The judge gave no verdict" in ran.out


def test_labels_are_the_truth_for_the_attempts_that_they_name(evalkit, tmp_path, monkeypatch):
    exam = evalkit("cases=[p1,p2,p3]", "repeats=2")
    (tmp_path / "mine.csv").write_text("id,repeat,label,note\np1,1,pass,Tom was away\np2,0,fail,\n")
    ran = evalkit("task=calibrate", f"run={exam.folder}", "calibrate.labels=mine.csv")
    agreement = found(ran, "checker")
    assert [name for name, n in agreement["confusion"].items() if n] == [
        "right_failed",
        "wrong_failed",
    ]
    assert agreement["left_out"]["skipped"] == 2 and "Tom was away" in ran.out
    assert agreement["disagreements"][0]["repeat"] == 1

    monkeypatch.chdir(exam.folder)
    assert found(evalkit(f"resume={ran.folder}"), "checker") == agreement
    (tmp_path / "mine.csv").write_text("id,repeat,label\np1,1,fail\np2,0,fail\n")
    assert "labels changed" in evalkit(f"resume={ran.folder}").out


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["judge=checker"], "is the truth here"),
        (["calibrate.labels=mine.csv"], "Add run=RUN"),
        (["world=evalset"], "has no checker"),
        ([*RUBRIC, "cache=replay"], "calibrate.again=0"),
    ],
)
def test_bad_input_is_refused_before_a_run_is_made(evalkit, tmp_path, arguments, complaint):
    ran = evalkit("task=calibrate", *arguments)
    assert ran.code == 2 and complaint in ran.out
    assert not list(tmp_path.glob("runs/*/run.json"))


def test_warnings_follow_the_stored_calibrations(evalkit):
    assert warned("judge=checker") == ""
    assert "comparator is uncalibrated" in warned("judge=[checker,comparator]")

    ran = evalkit("task=calibrate", "judge=[comparator,rubric]", "calibrate.again=0")
    assert "agrees with the world's checker no better than chance" in warned("judge=comparator")
    assert "uncalibrated" in warned("judge=comparator", "judge.comparator.threshold=0.6")
    assert "uncalibrated" in warned("judge=comparator", "world=bank")

    strict = ("judge=comparator", "judge.comparator.threshold=0.5")
    evalkit("task=calibrate", *strict, "instruction=hacked", "split=train", "calibrate.again=0")
    assert warned(*strict) == ""

    (ran.folder / "results.jsonl").write_text("damaged\n")
    assert "uncalibrated" in warned("judge=comparator")


def test_a_calibration_vouches_only_for_its_own_grader(evalkit, server):
    quick = ("task=calibrate", *RUBRIC, "calibrate.again=0", "cases=p1")
    evalkit(*quick, "model=simulated")
    assert "uncalibrated" not in warned(*RUBRIC, "model=simulated")
    assert "uncalibrated" in warned(*RUBRIC)

    server.brain = simulating("dinner")
    evalkit(*quick)
    assert "uncalibrated" not in warned(*RUBRIC)
    assert "uncalibrated" in warned(*RUBRIC, "grader=gemini", "grader.name=another")
