"""A report as MLflow shows it: from a blob, in a frame that may run scripts and do nothing else."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

SHOW = """html => {
  const frame = Object.assign(document.createElement("iframe"), { width: 1100, height: 800 });
  frame.sandbox = "allow-scripts";
  frame.src = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  document.body.replaceChildren(frame);
}"""


@pytest.fixture
def host(tmp_path):
    (folder := tmp_path / "host").mkdir()
    (folder / "index.html").write_text('<link rel="icon" href="data:,"><body>')
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_link_that_cannot_open_gives_its_address_on_todays_port(evalkit, browse, host):
    sweep = evalkit("-m", "instruction=draft,careful", "cases=[p1]", mlflow=True)
    first, second = sweep.report["jobs"]
    seen = browse(f"{host}/")
    report = seen.page.frame_locator("iframe")

    def follow(name):
        report.get_by_role("link", name=name).first.click()
        box = report.locator(".address input:focus")
        assert box.evaluate("box => box.selectionEnd - box.selectionStart == box.value.length")
        return box.input_value()

    seen.page.evaluate(SHOW, (sweep.folder / "report.html").read_text("utf-8"))
    address = follow("instruction=draft")
    assert address.startswith(f"{host}/#/experiments/")
    assert address.endswith(f"/runs/{first['run_id']}/artifacts/report.html")
    expect(report.get_by_role("heading", name="Cases by job")).to_be_visible()

    seen.page.evaluate(SHOW, Path(second["run_dir"], "report.html").read_text("utf-8"))
    address = follow("Trace in MLflow")
    assert address.startswith(host) and "selectedEvaluationId=tr-" in address
    report.get_by_role("link", name="Link to this case").click()
    report.get_by_role("searchbox").fill("no such words")
    expect(report.get_by_role("status")).to_have_text("0 of 1")
    assert seen.errors == []
