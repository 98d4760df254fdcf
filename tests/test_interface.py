"""The commands and report fields that users' scripts rely on."""

import json

import pytest

from support.server import simulating


@pytest.mark.oldest_adk
def test_the_dinner_exam_says_who_went_hungry(evalkit):
    ran = evalkit("judge=checker", "world=dinner")

    assert ran.code == 0
    assert ran.report["format"] == 1
    assert ran.report["counts"] == {"passed": 1, "failed": 7, "error": 0, "skipped": 0}
    assert ran.report["model"]["simulated"] is True
    assert ran.report["model"]["calls"] == 8
    verdict = ran.report["cases"][0]["verdicts"]["checker"]
    assert (verdict["score"], verdict["status"]) == (0.6, "failed")
    assert verdict["counts"]["hungry_seats"] == 2
    for words in ("Tom went hungry", "hungry seats: 15", "Pass rate (simulated): 12%", "2% to 47%"):
        assert words in ran.out
    assert "\x1b" not in ran.out
    assert json.loads((ran.folder / "report.json").read_text()) == ran.report


def test_several_judges_grade_one_answer_and_disagreement_is_marked(evalkit):
    ran = evalkit("judge=[rating,checker,rubric,comparator]", "cases=p1")

    [case] = ran.report["cases"]
    assert list(case["verdicts"]) == ["rating", "checker", "rubric", "comparator"]
    assert ran.report["model"]["roles"]["agent"]["calls"] == 1
    assert case["status"] == "failed"
    assert "The judges disagree." in ran.out


def test_repeats_give_pass_hat_k(evalkit):
    ran = evalkit("world=bank", "judge=trajectory", "judge.trajectory.match=EXACT", "repeats=4")

    assert len(ran.report["cases"]) == 80
    assert ran.report["graded_cases"] == 20
    assert list(ran.report["pass_hat_k"]) == ["1", "2", "3", "4"]


def test_an_audit_is_recorded_and_decides_nothing(evalkit):
    ran = evalkit("judge=rating", "audit=checker")

    assert ran.report["counts"]["passed"] == 8
    assert ran.report["judges"]["checker"]["statuses"]["failed"] == 7


@pytest.mark.parametrize(("floor", "code"), [(0.125, 0), (0.13, 1)])
def test_fail_under(evalkit, floor, code):
    assert evalkit("world=dinner", f"fail_under={floor}").code == code


def test_a_gate_that_says_no_is_red_in_junit(evalkit, tmp_path):
    gate = ("task=gate", "instruction=careful", "world.generate.test=3")

    assert evalkit(*gate, "report.junit=gate.xml").code == 1
    assert '<failure message="hold">' in (tmp_path / "gate.xml").read_text()


@pytest.mark.parametrize("wire", ["gemini", "openai"])
@pytest.mark.parametrize("world", ["dinner", "bank"])
def test_a_real_client_gets_the_simulators_verdicts(evalkit, server, world, wire):
    server.brain = simulating(world)
    direct = evalkit(f"world={world}", "model=simulated")
    wired = evalkit(f"world={world}", *(server.as_openai if wire == "openai" else ["model=gemini"]))

    assert wired.statuses == direct.statuses
    assert wired.report["model"]["simulated"] is False
    assert wired.report["model"]["calls"] == len(server.requests)
    assert wired.report["model"]["input_tokens"] == 100 * len(server.requests)


@pytest.mark.parametrize(("world", "cases"), [("dinner", 76), ("bank", 100)])
def test_the_bundled_worlds_are_sound(evalkit, world, cases):
    ran = evalkit("task=verify", f"world={world}")

    assert ran.code == 0
    assert ran.report["exam"]["cases"] == cases


def test_verify_refuses_a_party_that_nothing_can_feed(evalkit, tmp_path):
    (tmp_path / "parties.json").write_text('[{"id": "odd", "guests": ["Yuki", "Lena"]}]')

    ran = evalkit("task=verify", "world.parties=parties.json")

    assert ran.code == 1
    assert ran.report["problems"][0].startswith("odd:")
    assert "Pho Saigon" in ran.out


def test_verify_reads_the_criteria_too(evalkit, tmp_path):
    (tmp_path / "exam.csv").write_text("prompt,reference\nHello,Hi\n")
    (tmp_path / "test_config.json").write_text('{"critera": {"response_match_score": 0.5}}')

    ran = evalkit("task=verify", "world=evalset", "world.path=exam.csv")

    assert ran.code == 2
    assert "Did you mean 'criteria'?" in ran.out


def test_an_instruction_whose_password_was_masked_is_not_installed(evalkit, tmp_path):
    (tmp_path / "mine.txt").write_text("Book at https://me:hunter2@book.example as JSON.")
    exam = evalkit("instruction=mine.txt", "cases=p1")

    ran = evalkit("task=install", f"run={exam.folder}", "install.force=true")

    assert ran.code == 2
    assert not (tmp_path / "instructions/host.txt").exists()


def test_a_gate_on_one_instruction_shows_its_rate_and_no_comparison(evalkit):
    ran = evalkit("task=gate", "baseline=careful", "instruction=careful", "world.generate.test=4")

    assert "100% (95% interval 51% to 100%)" in ran.out
    assert "points" not in ran.out


def test_help_and_list_show_what_is_installed(evalkit):
    assert "bank, dinner, evalset" in evalkit("--help").out
    found = {each["name"]: each["origin"] for each in evalkit("task=list").report["installed"]}
    assert "evalkit_worlds.dinner" in found["dinner"]
