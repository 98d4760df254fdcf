"""The list of runs, and the way from it to MLflow."""

import json
import re
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from evalkit.store.folder import RunFolder
from evalkit.store.run_ref import RunRef, keep_ui_port
from evalkit_plugins.workbench import jobs
from support.workbench import act, words


def list_rows(page):
    return re.findall(r'/runs/([^/"]*)/report.html', page.text)


def test_rows_are_told_apart_and_filtered_and_tries_are_listed_apart(start, support, evalkit):
    val, train = (evalkit(f"split={each}", "name=live").folder.name for each in ("val", "train"))
    client = start()
    for message in ("Where is A2?", "Hello <b>there</b>"):
        act(client, "/try", message=message)

    page, tries = client.get("/runs"), client.get("/runs?show=tries")

    assert set(list_rows(page)) == {val, train}
    assert re.search(r"live val, \d+ cases", words(page)) and "live train, " in words(page)
    assert "Where is A2?" in words(tries) and "Hello <b>there</b>" in words(tries)
    assert list_rows(client.get("/runs?q=TRAIN+live")) == [train]
    assert len(list_rows(client.get("/runs?show=tries&q=a2"))) == 1
    assert "look among them" in words(client.get("/runs?q=a2"))


def test_a_stopped_or_killed_run_is_called_stopped_and_has_no_pass_rate(start, evalkit):
    evalkit("limits.calls=3", "concurrency=1")
    killed = evalkit("instruction=careful").folder
    (killed / "report.json").unlink()
    whole = evalkit("cases=[p1,p2]").folder
    client = start()

    page = client.get("/runs?show=unfinished")

    assert len(list_rows(page)) == 2 and whole.name not in page.text
    assert re.search(r"stopped at \d of 8", words(page)) and "% pass" not in words(page)
    assert list_rows(client.get("/runs?q=stopped+careful")) == [killed.name]
    with RunFolder(killed).lock():
        assert list_rows(client.get("/runs?q=running")) == [killed.name]


def test_a_tick_stays_on_every_page_and_under_any_filter(start, evalkit):
    newest = evalkit("cases=p1").folder
    copies = [shutil.copytree(newest, newest.with_name(f"2020{n:02}")) for n in range(31)]
    client, oldest = start(), copies[0].name
    assert oldest not in list_rows(client.get("/runs"))

    second = client.get(f"/runs?run={newest.name}&skip=30")

    assert list_rows(second) == [newest.name, copies[1].name, oldest]
    assert re.findall(r'value="([^"]*)"[^>]* checked', second.text) == [newest.name]
    assert list_rows(client.get(f"/runs?run={oldest}&q=nothing")) == [oldest]
    compared = client.get(f"/compare?q=&show=runs&run={newest.name}&run={oldest}")
    assert "against" in words(compared)


def test_mlflow_is_offered_until_the_port_has_this_store(start, evalkit, monkeypatch):
    folder, known, started = evalkit("cases=p1").folder, ["another"], []
    RunRef(tracking_uri="sqlite:///a.db", experiment_id="1", run_id="abc").write(RunFolder(folder))
    monkeypatch.setattr(jobs.NewJob, "start", lambda _, arguments: started.append(arguments))

    class Mlflow(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"run": {"info": {"run_id": known[0]}}}).encode())

    with HTTPServer(("127.0.0.1", 0), Mlflow) as server, socket.socket() as idle:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        idle.bind(("127.0.0.1", 0))  # ours, and nothing listens on it
        client, link = start(), "/mlflow?at=/experiments/1/runs/abc"
        for port, is_used in ((idle.getsockname()[1], True), (server.server_port, False)):
            keep_ui_port(folder.parent, port)
            assert "Start MLflow" in words(client.get(link))
            act(client, "/mlflow")
            assert (f"ui.port={port}" in started.pop()) == is_used
        known[0] = "abc"
        onward = f"url=http://127.0.0.1:{server.server_port}/#/experiments/1/runs/abc"
        assert onward in client.get(link).text
        assert client.get('/mlflow?at=/";url=x').status_code == 422
        server.shutdown()
