"""Two runs in MLflow's real UI."""

import os
import signal
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import expect

from evalkit.store.folder import RunFolder
from evalkit.store.run_ref import RunRef
from support.ports import free_port

pytestmark = [pytest.mark.browser, pytest.mark.slow]

PATIENCE = 120_000


@contextmanager
def mlflow_ui(evalkit):
    port = free_port()
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
    with evalkit.spawn("task=ui", f"ui.port={port}", start_new_session=True, env=unbuffered) as ui:
        try:
            assert any(line.startswith("Open http") for line in ui.stdout)
            yield f"http://127.0.0.1:{port}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(ui.pid, signal.SIGKILL)


def test_cases_pair_reasons_show_and_the_report_opens(evalkit, browse):
    # In opposite orders, so that pairing by position would show.
    draft = evalkit("instruction=draft", "cases=[p1,p10]", mlflow=True)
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
