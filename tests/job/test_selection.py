"""`tags=`, `name=` and `only=failed`."""

import shutil

import pytest

from support import own
from support.tagged import answer, examine, tagged

CASES = [
    tagged("refund", "pass", "billing"),
    tagged("invoice", "fail", "Billing", "1.10"),
    tagged("login", "fail", "accès"),
    tagged("greeting", "pass"),
]


def test_tags_choose_cases_and_name_names_the_run(evalkit, server):
    server.brain = answer
    ran = examine(evalkit, CASES, "tags=[BILLING,accès]", "name=2026.10")

    assert list(ran.statuses) == ["refund", "invoice", "login"]
    assert len(server.requests) == 3
    assert (ran.report["name"], "-2026-10-" in ran.folder.name) == ("2026.10", True)
    assert "3 of 4 cases: those that are tagged BILLING or accès" in ran.out

    again = evalkit("task=rejudge", f"run={ran.folder}", "tags=1.10")
    assert list(again.statuses) == ["invoice"]
    assert again.report["name"] == "evalset auto rejudge [1.10]"
    assert again.report["selection"] == {"cases": 1, "of": 4, "tags": ["1.10"], "failed_in": None}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tags=biling"], "Did you mean 'billing'? Choose from: 1.10, accès, billing."),
        (["tags=[]"], "tags is an empty list"),
        (["tags=billing", "cases=login"], "None of the chosen cases is tagged billing"),
        (["tags=billing", "task=gate"], "examines the whole test split"),
        (["tags=billing", "loop=gepa"], "examines the whole test split"),
        (["tags=billing", "split=test"], "The test split is sealed"),
        (["tags=billing", "task=export"], "task=export does not read tags"),
        (["only=failed"], "only=failed needs run=RUN"),
        (["only=failed", "task=gate"], "task=gate does not read only"),
    ],
)
def test_a_selection_that_cannot_be_made_is_refused(evalkit, server, arguments, message):
    ran = examine(evalkit, CASES, *arguments)

    assert (ran.code, server.requests) == (2, [])
    assert message in ran.out


def test_only_failed_runs_the_failures_again_and_says_so_everywhere(evalkit, server):
    server.brain = answer
    cases = [*CASES, tagged("outage", "error")]
    first = examine(evalkit, [*cases, tagged("dropped", "fail")], "name=nightly")
    own.write(evalkit.folder, {"exam.evalset.json": own.evalset(*cases)})
    server.brain = lambda request: "Hello."
    ran = evalkit(f"run={first.folder}", "only=failed", "name=retry", mlflow=True)

    assert (ran.code, ran.statuses) == (0, {"invoice": "passed", "login": "passed"})
    assert "Failed in that run, but not in this exam: dropped." in ran.out
    assert "no verdict on 1 attempt" in ran.out
    notice = f"2 of 5 cases: those that failed in {first.folder.name}. Its pass rate is not the"
    logged = ran.mlflow().get_run(ran.report["mlflow"]["run_id"])
    assert notice in ran.out
    assert notice in (ran.folder / "report.html").read_text("utf-8")
    assert notice in logged.data.tags["evalkit.selection"]
    assert ran.report["name"] == logged.info.run_name == "retry (failed cases only)"

    rejudged = evalkit("task=rejudge", f"run={ran.folder}")
    assert rejudged.report["selection"] == ran.report["selection"]
    assert rejudged.report["name"] == "evalset auto rejudge (failed cases only)"
    assert "No case failed in that run" in evalkit(f"run={ran.folder}", "only=failed").out
    compared = evalkit("task=compare", f"baseline={first.folder}", f"run={ran.folder}")
    assert (compared.code, "luck alone" in compared.out) == (2, True)
    whole = evalkit(f"run={ran.folder}")
    assert (len(whole.statuses), "selection" in whole.report) == (5, False)


def test_a_run_of_failed_cases_resumes_without_the_earlier_run(evalkit, server):
    server.brain = answer
    first = examine(evalkit, CASES)
    cut = evalkit(f"run={first.folder}", "only=failed", "limits.calls=1")
    shutil.rmtree(first.folder)
    ran = evalkit(f"resume={cut.folder}", "limits.calls=null")

    assert (cut.code, ran.code, list(ran.statuses)) == (3, 1, ["invoice", "login"])
    assert ran.report["selection"]["failed_in"] == first.folder.name
    assert "cannot change name=" in evalkit(f"resume={cut.folder}", "name=other").out


def test_a_sweep_takes_a_name_and_can_run_a_job_for_each_tag(evalkit, server):
    server.brain = answer
    ran = examine(evalkit, CASES, "-m", "tags=billing,1.10", "name=nightly")

    assert ran.report["name"] == "nightly"
    assert [job["pass_rate"] for job in ran.report["jobs"]] == [0.5, 0]


def test_a_gates_failures_cannot_be_picked_out(evalkit):
    gate = evalkit("task=gate", "baseline=careful", "instruction=draft")

    for arguments in (["only=failed"], ["task=rejudge", "tags=any"]):
        ran = evalkit(f"run={gate.folder}", *arguments)
        assert (ran.code, "The test split is sealed" in ran.out) == (2, True)
