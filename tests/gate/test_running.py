"""The order of the gate's attempts, stopping early, and errors that never pass."""

import time
import zlib

import pytest

from support.school import TAUGHT
from support.server import Status

GATE = ("task=gate", "instruction=new.txt")


def is_candidate(request):
    return "everything" in request.system


def test_the_sides_of_a_case_run_together_in_a_seeded_order(school, server):
    def order(*arguments):
        server.requests.clear()
        school.run(*GATE, "concurrency=1", "limits.calls=20", *arguments)
        return [(each.text, is_candidate(each)) for each in server.requests]

    made = order()
    firsts, seconds = made[::2], made[1::2]
    assert [(text, not side) for text, side in firsts] == seconds
    assert {side for _, side in firsts} == {True, False}
    assert made == order() != order("seed=1")


def test_an_outage_at_the_start_ships_no_equal_candidate(school, server):
    server.brain = lambda request: "yes" if len(server.requests) > 20 else "Try again later."
    gate = school.run(*GATE, "concurrency=1").report["gate"]
    assert (gate["decision"], gate["pass_rate"]["difference"]) == ("hold", 0)


def test_a_sequential_gate_stops_at_one_place_however_it_is_timed_or_resumed(school, server):
    ran = school.run(*GATE, "gate.sequential=true")
    gate = ran.report["gate"]
    assert (ran.code, gate["decision"], len(gate["unseen"])) == (0, "ship", 10)
    assert (len(server.requests), ran.report["unfinished"]) == (60, 0)
    assert set(ran.statuses).isdisjoint(gate["unseen"]) and "resume" not in ran.out

    def uneven(request):
        time.sleep(zlib.crc32(request.text.encode()) % 20 / 1000)
        return school.answer(request)

    server.brain = uneven
    cut = school.run(*GATE, "gate.sequential=true", "limits.calls=25")
    assert cut.code == 3
    changed = school.evalkit(f"resume={cut.folder}", "gate.sequential=false")
    assert changed.code == 2 and "gate.sequential changed" in changed.out
    resumed = school.evalkit(f"resume={cut.folder}", "limits.calls=null").report["gate"]
    assert (resumed["unseen"], resumed["pass_rate"]) == (gate["unseen"], gate["pass_rate"])
    assert len(server.requests) == 120


def test_a_margin_and_a_tolerance_reach_the_rule(school, server):
    server.brain = lambda request: "yes"
    ran = school.run(*GATE, "margin=0.1")
    assert (ran.code, ran.report["gate"]["margin"]) == (0, 0.1)

    refused = school.run(*GATE, "gate.tolerance=0.1")
    assert (refused.code, len(server.requests)) == (2, 80)
    assert "guards a count" in refused.out


def test_a_refused_case_is_left_out_or_counts_against_the_candidate(school, server):
    def brain(request):
        refused = request.text == "test q0" or (request.text == "test q1" and is_candidate(request))
        return Status(400, "too long") if refused else school.answer(request)

    server.brain = brain
    ran = school.run(*GATE)
    gate = ran.report["gate"]
    assert (ran.code, gate["decision"], gate["errors"]) == (0, "ship", 0)
    assert (list(gate["left_out"]), list(gate["counted_as_failed"])) == (["t0"], ["t1"])
    assert gate["pass_rate"]["after"] == pytest.approx(38 / 39)
    assert "too long" in ran.out and "resume" not in ran.out.lower()


def test_with_over_a_tenth_refused_it_exits_3_and_advises_no_resume(school, server):
    refused = {f"test q{n}" for n in range(5)}
    server.brain = lambda asked: Status(400) if asked.text in refused else school.answer(asked)
    ran = school.run(*GATE)
    assert (ran.code, ran.report["gate"]["decision"]) == (3, "hold")
    assert "resume" not in ran.out.lower()


@pytest.mark.parametrize(("status", "code", "left_out"), [(500, 0, ["t0"]), (503, 3, [])])
def test_an_error_that_comes_again_is_permanent_unless_it_is_an_outage(
    school, server, status, code, left_out
):
    server.brain = lambda asked: Status(status) if asked.text == "test q0" else school.answer(asked)
    first = school.run(*GATE, "limits.retries=0")
    assert first.code == 3 and "resume=" in first.out
    again = school.evalkit(f"resume={first.folder}")
    assert (again.code, list(again.report["gate"]["left_out"])) == (code, left_out)


@pytest.mark.parametrize("loop", ["loop=gepa", "loop=workflow"])
def test_a_loop_gets_past_a_refused_case_and_a_refused_candidate(school, loop):
    answer = school.answer
    school.answer = lambda request: (
        Status(400) if "verbose" in request.system or "beta" in request.text else answer(request)
    )
    school.coach("Be verbose.", "Know everything.")
    ran = school.run(loop)
    assert (ran.code, ran.report["loop"]["winner"]) == (0, TAUGHT), ran.out
    assert "leaves out train-beta" in ran.out and "resume" not in ran.out

    school.answer = lambda request: Status(400)
    hopeless = school.run(loop)
    assert hopeless.code == 3 and "no case left" in hopeless.out
    assert "resume" not in hopeless.out


def test_a_loop_that_keeps_its_start_takes_no_look_at_test(school, server):
    ran = school.run("loop=workflow")
    gate = ran.report["gate"]
    assert (ran.code, gate["decision"], gate["consulted"]) == (0, "hold", 0)
    assert not [each for each in server.requests if each.text.startswith("test")]
    assert "nothing to ship" in (ran.folder / "report.html").read_text("utf-8")
    assert school.evalkit("task=install", f"run={ran.folder}").code == 1
    assert school.run(*GATE).report["gate"]["consulted"] == 1


def test_mlflow_takes_a_gate_that_left_cases_unseen(school):
    early = school.run(*GATE, "gate.sequential=true", "mlflow.traces=0", mlflow=True)
    run = early.mlflow().get_run(early.report["mlflow"]["run_id"])
    assert (run.info.status, run.data.metrics["pass_rate"]) == ("FINISHED", 1)

    held = school.run("loop=workflow", mlflow=True)
    assert held.mlflow().get_run(held.report["mlflow"]["run_id"]).info.status == "FINISHED"
    assert "not updated" not in early.out + held.out
