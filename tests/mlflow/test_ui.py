"""Runs in MLflow's real UI."""

import os
import re
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from evalkit.mlflow.description import escape
from evalkit.store.folder import RunFolder
from evalkit.store.run_ref import RunRef
from support.ports import free_port

pytestmark = [pytest.mark.browser, pytest.mark.slow]

PATIENCE = 120_000
MARKUP = r"# _a_ b_c *d* ![e](/f) <img src=x> &lt; `g` ~~h~~ | \\* p < 0.1"


@contextmanager
def mlflow_ui(evalkit, *arguments):
    port = free_port()
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
    with evalkit.spawn(
        "task=ui", f"ui.port={port}", *arguments, start_new_session=True, env=unbuffered
    ) as ui:
        try:
            assert any(line.startswith("Open http") for line in ui.stdout)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(ui.pid, signal.SIGKILL)


def test_cases_pair_reasons_show_and_the_report_opens(evalkit, browse):
    # In opposite orders, so that pairing by position would show.
    draft = evalkit("instruction=draft", "cases=[p1,p10]", mlflow=True)
    draft.mlflow().set_tag(draft.report["mlflow"]["run_id"], "mlflow.note.content", escape(MARKUP))
    careful = evalkit("instruction=careful", "cases=[p10,p1]", mlflow=True)

    with mlflow_ui(evalkit):
        before, after = (RunRef.read(RunFolder(each.folder)) for each in (draft, careful))
        page = browse(before.comparison_url(after), width=2200).page
        page.set_default_timeout(PATIENCE)
        page.get_by_role("tab", name="Details").click()

        page.get_by_text("2 comparison rows").wait_for()
        rows = page.get_by_role("row")
        for case, score, gain in (("p1:", "0.60", "+0.40"), ("p10:", "0.40", "+0.60")):
            first = rows.filter(has_text=case)
            expect(first).to_contain_text(score, timeout=PATIENCE)
            second = [case in text for text in rows.all_inner_texts()].index(True) + 1
            expect(rows.nth(second)).to_contain_text(gain, timeout=PATIENCE)
        rows.filter(has_text="p10:").get_by_text("False", exact=True).hover()
        page.get_by_text("checker: Priya went hungry (allergy)").wait_for()

        page.goto(f"{before.url}/artifacts/report.html")
        report = page.frame_locator("iframe")
        report.get_by_role("searchbox").fill("Priya went hungry")
        expect(report.get_by_role("status")).to_have_text("1 of 2")

        page.goto(before.url)
        page.get_by_text(MARKUP, exact=True).wait_for()


def test_a_loop_shows_its_decision_diff_candidates_and_model_inputs(evalkit, browse):
    ran = evalkit("experiment=optimize_proxy", "mlflow.traces=1", mlflow=True)
    # Moved, so that its artifacts open only if task=sync rebuilds the store.
    Path("runs").rename("moved")
    assert evalkit("task=sync", "runs_dir=moved", mlflow=True).code == 0
    folder = RunFolder(Path("moved", ran.folder.name))
    history = folder.history()

    with mlflow_ui(evalkit, "runs_dir=moved"):
        ref = RunRef.read(folder)
        page = browse(ref.url, width=1900).page
        page.set_default_timeout(PATIENCE)
        page.get_by_text("did worse, and may have gamed the judge rating").first.wait_for()
        page.get_by_text("gate/difference_low", exact=True).wait_for(state="attached")

        page.get_by_text("Show more").click()
        with page.expect_popup() as opened:
            page.get_by_role("link", name="Candidate 1", exact=True).click()
        added = opened.value.frame_locator("iframe").locator("ins")
        expect(added).to_contain_text("4.5 stars or more", timeout=PATIENCE)
        opened.value.close()

        page.goto(ref.url.replace(f"/runs/{ref.run_id}", "/evaluation-runs"))
        children = page.get_by_role("row").filter(has_text=re.compile(r"candidate \d|baseline"))
        newest_first = ["baseline", "candidate 1", "candidate 0"]
        expect(children).to_contain_text(newest_first, timeout=PATIENCE)

        links = (ref.trace_url(history.main.id, each) for each in history.attempts(history.main))
        page.goto(next(filter(None, links)))
        trace = page.locator("[role=dialog]")  # a tip for new users hides it from `get_by_role`
        trace.get_by_text("simulated", exact=True).click()
        trace.get_by_text("You book dinner for a group of friends").first.wait_for()
