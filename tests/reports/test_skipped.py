"""Every view counts attempts, so a case that no judge can grade counts once for each repeat."""

from xml.etree import ElementTree

from evalkit.mlflow.figures import exam_metrics
from evalkit.store.folder import RunFolder
from support.own import case, examine


def test_skips_are_counted_by_attempt_in_every_view(evalkit, server):
    cases = [case(), case("b", say="Other", reference=None)]
    options = "judge=comparator", "repeats=3", "report.junit=junit.xml"
    ran = examine(evalkit, None, *options, cases=cases)
    assert ran.report["counts"] == {"passed": 3, "failed": 0, "error": 0, "skipped": 3}
    assert [each["repeat"] for each in ran.report["cases"] if each["id"] == "b"] == [0, 1, 2]
    assert "3 passed, 3 skipped" in ran.out
    page = (ran.folder / "report.html").read_text("utf-8")
    assert "3 skipped" in page
    assert "b #3" in page
    suite = ElementTree.parse(evalkit.folder / "junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("skipped")) == ("6", "3")
    history = RunFolder(ran.folder).history()
    assert exam_metrics(history.totals(history.main))["skipped"] == 3
