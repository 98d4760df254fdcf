import pytest

import evalkit as api

DINNER = ("world=dinner", "cases=p1")


def test_last_is_the_newest_run_wherever_a_run_is_named(evalkit):
    assert "finds no run" in evalkit("run=last").out
    first = evalkit(*DINNER, "name=zebra")
    second = evalkit("world=dinner", "cases=[p1,p2]", "name=aardvark")

    assert evalkit("resume=last").folder == second.folder
    for sides in (
        ("baseline=last", f"run={first.folder}"),
        (f"baseline={first.folder}", "run=last"),
    ):
        assert evalkit("task=compare", *sides).code == 0
    assert evalkit("task=compare", "baseline=last", "run=last").code == 2
    assert set(evalkit("task=rejudge", "run=last").statuses) == {"p1", "p2"}


def test_every_job_of_a_sweep_takes_the_same_last_run(evalkit):
    evalkit(*DINNER)
    swept = evalkit("-m", "task=rejudge", "run=last", "judge=checker,rating")
    assert [job["exit_code"] for job in swept.report["jobs"]] == [0, 0]


def test_a_bare_word_is_answered_with_its_key(evalkit):
    ran = evalkit("init")
    assert (ran.code, "task=init" in ran.out) == (2, True)


@pytest.mark.parametrize("name", ["a${seed}", r"a\${seed}", r"a\\${seed}"])
def test_text_given_to_evaluate_stays_text(evalkit, monkeypatch, name):
    monkeypatch.chdir(evalkit.folder)
    result = api.evaluate(None, *DINNER, name=name, mlflow={"enabled": False})
    assert result.report["name"] == name
