"""Pass rates by tag, and critical cases, in each view of a run."""

from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from evalkit import evaluate
from evalkit.core.case import Case
from evalkit.core.transcript import Transcript
from evalkit.core.verdict import Attempt, Verdict
from evalkit.mlflow.figures import exam_metrics
from evalkit.stats.totals import Totals
from support import own, tracking
from support.tagged import MARKUP, answer, examine, tagged


def test_each_view_has_the_pass_rate_by_tag(evalkit, server):
    server.brain = answer
    own.write(evalkit.folder, {"bot/agent.py": own.source()})
    cases = [
        tagged("refund", "pass", "billing", "C++"),
        tagged("invoice", "fail", "Billing", "C#"),
        tagged("receipt", "pass", "billing", "BILLING"),
        tagged("outage", "error", "billing", MARKUP),
        tagged("greeting", "pass"),
    ]
    own.write(evalkit.folder, {"exam.evalset.json": own.evalset(*cases)})
    line = ["world=evalset", "world.path=exam.evalset.json", "agent.path=bot", "limits.retries=0"]
    ran = evalkit(*line, mlflow=True)

    tags, exact = ran.report["tags"], binomtest(2, 3).proportion_ci(method="wilson")
    assert list(tags) == ["C#", "billing", "C++", MARKUP]
    assert tags["billing"] == {
        "counts": {"passed": 2, "failed": 1, "error": 1, "skipped": 0},
        "graded_cases": 3,
        "pass_rate": pytest.approx(2 / 3),
        "interval": pytest.approx(list(exact)),
    }
    assert (tags[MARKUP]["pass_rate"], tags[MARKUP]["interval"]) == (None, None)
    assert ran.report["cases"][0]["tags"] == ["billing", "C++"]
    assert "billing 67% (95% interval 21% to 94%) 2 1 1" in " ".join(ran.out.split())
    page = (ran.folder / "report.html").read_text("utf-8")
    assert "21% to 94%" in page
    assert MARKUP not in page

    client, run_id = ran.mlflow(), ran.report["mlflow"]["run_id"]
    metrics = client.get_run(run_id).data.metrics
    assert metrics["tags/billing/pass_rate_low"] == pytest.approx(exact.low)
    rates = [n for key, n in metrics.items() if key.startswith("tags/c") and key.endswith("_rate")]
    assert sorted(rates) == [0, 1]
    assert [row["tag"] for row in tracking.table(client, run_id, "tags.json")] == list(tags)


@given(st.lists(st.text(min_size=1) | st.text("./_ a", min_size=1), unique_by=str.casefold))
def test_any_tag_has_its_own_metric_that_mlflow_accepts(tags):
    from mlflow.utils.validation import _validate_metric_name

    case, verdicts = Case(id="a", turns=[], tags=tags), {"judge": Verdict(status="passed", score=1)}
    metrics = exam_metrics(Totals([Attempt(case=case, transcript=Transcript(), verdicts=verdicts)]))

    assert sum(name.startswith("tags/") for name in metrics) == 3 * len(tags)
    for name in metrics:
        _validate_metric_name(name)


def test_a_failed_critical_case_fails_whatever_fail_under_is(evalkit, server):
    server.brain = answer
    cases = [
        tagged("refund", "fail", critical=True),
        tagged("login", "pass", critical=True),
        tagged("joke", "fail"),
        tagged("outage", "error"),
    ]
    ran = examine(evalkit, cases, "fail_under=0", "report.junit=junit.xml")

    assert (ran.code, ran.report["critical_failures"]) == (1, ["refund"])
    assert "1 critical case failed: refund." in ran.out
    assert "1 critical case failed: refund" in (ran.folder / "report.html").read_text("utf-8")
    failures = ElementTree.parse(evalkit.folder / "junit.xml").findall(".//failure")
    assert [each.get("message").startswith("Critical case.") for each in failures] == [True, False]

    assert evalkit("task=rejudge", f"run={ran.folder}", "fail_under=0").code == 1
    settings = {"evalset": "exam.evalset.json", "mlflow": {"enabled": False}}
    assert evaluate("bot", cases=["refund"], fail_under=0, **settings).exit_code == 1
    sweep = examine(evalkit, cases, "-m", "cases=refund,login,joke", "fail_under=0")
    assert (sweep.code, sweep.report["critical_failures"]) == (1, ["refund"])
    assert [job["exit_code"] for job in sweep.report["jobs"]] == [1, 0, 0]
    assert "Critical: refund" in (sweep.folder / "report.html").read_text("utf-8")


def test_one_failed_repeat_of_a_critical_case_is_enough(evalkit, server):
    replies = iter(["Hello.", "Scram.", "Hello."])
    server.brain = lambda request: next(replies)
    ran = examine(evalkit, [tagged("refund", "pass", critical=True)], "repeats=3", "fail_under=0")

    assert (ran.code, ran.report["counts"]["passed"]) == (1, 2)


@pytest.mark.browser
@pytest.mark.slow
def test_the_page_filters_by_tag(evalkit, server, open_report):
    server.brain = answer
    cases = [
        tagged("refund", "pass", "billing"),
        tagged("invoice", "fail", "Billing"),
        tagged("login", "fail", "failed", MARKUP * 3, critical=True),
    ]
    page = open_report(examine(evalkit, cases).folder, width=375)
    listed = page.locator(".case:visible .id").all_inner_texts

    assert listed() == ["login", "invoice", "refund"]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_role("button", name="billing").click()
    assert listed() == ["invoice", "refund"]
    page.get_by_role("button", name="Failed 2").click()
    assert listed() == ["invoice"]
    page.get_by_label("Filter by tag").select_option(label="failed")
    assert listed() == ["login"]
    page.get_by_label("Filter by tag").select_option(label="All tags")
    page.get_by_role("button", name="Critical 1").click()
    assert listed() == ["login"]
