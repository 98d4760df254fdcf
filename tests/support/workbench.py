"""Talks to a workbench as its pages do."""

import html
import json
import re
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from io import TextIOWrapper
from types import SimpleNamespace

from starlette.testclient import TestClient

from evalkit.cli.command import command
from evalkit.config import compose
from evalkit_plugins.workbench import jobs
from evalkit_plugins.workbench.app import build_app
from evalkit_plugins.workbench.workbench import Workbench

PORT, TOKEN = 8700, "the-token-of-this-start"
ORIGIN = f"http://127.0.0.1:{PORT}"
ROOT = f"/{TOKEN}"


class Client(TestClient):
    """Takes a route's path, a path as a page gives it, or a whole URL."""

    def __init__(self, app):
        super().__init__(app, ORIGIN + ROOT, headers={"origin": ORIGIN})

    def request(self, method, url, **options):
        return super().request(method, str(url).removeprefix(ROOT), **options)


def open_workbench(folder, *overrides, mlflow=False, config_dir=None):
    """Starts a workbench with no socket, and gives a client that has opened its link."""
    settings = compose.load(["task=serve", f"mlflow.enabled={mlflow}", *overrides], config_dir)
    workbench = Workbench(settings, folder / "workbench")
    client = Client(build_app(workbench, PORT, TOKEN))
    client.workbench = workbench
    return client


def run_commands_here(monkeypatch):
    """Runs the workbench's commands in this process, each to its end, and lists their arguments."""
    ran = []

    def run_here(line, stdout, stderr, **_):
        ran.append(line[3:])
        out, err = (TextIOWrapper(each, "utf-8", write_through=True) for each in (stdout, stderr))
        with redirect_stdout(out), redirect_stderr(err):
            command(line[3:])
        return SimpleNamespace(pid=0, wait=lambda: None)

    stand_in = SimpleNamespace(Popen=run_here, DEVNULL=subprocess.DEVNULL)
    monkeypatch.setattr(jobs, "subprocess", stand_in)
    return ran


def act(client, address, **body):
    """Posts a form, and gives the page that it leads to, if it names one."""
    answer = client.post(address, json=body)
    assert answer.status_code == 200, answer.text
    following = answer.json().get("address")
    return following and client.get(following.partition("#")[0])


def examine_draft(client, cases, **spending):
    """Runs the exam under Edit, by way of the page with its cost."""
    cost = act(client, "/edit/exam", cases=cases)
    return act(client, f"{cost.url.path}/start", **spending)


def words(page):
    """What a page says, with what its folds hold."""
    assert page.status_code == 200, page.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.text)).split())


def find(page, pattern):
    return html.unescape(re.search(pattern, page.text)[1])


def write_draft(client, text):
    page = client.get("/edit")
    name, version = find(page, 'data-name="(.*?)"'), find(page, 'data-version="(.*?)"')
    return client.post("/edit/draft", json={"name": name, "text": text, "replaces": version})


def mark(client, page, label, note=""):
    """Presses Right or Wrong on a page of Review. With no label, it only types the note."""
    body = {
        "case": find(page, 'name="case" data-value=\'"(.*?)"\''),
        "repeat": find(page, 'name="repeat" value="(.*?)"'),
        "seen_label": find(page, 'name="seen_label" value="(.*?)"'),
        "seen_note": json.loads(find(page, "name=\"seen_note\" data-value='(.*?)'")),
    }
    return client.post(page.url.path, json=body | {"label": label, "note": note})
