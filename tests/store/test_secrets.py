"""Made-up secrets through whole runs: none is stored, and masking changes no result."""

import json
from xml.etree import ElementTree

import pytest

from evalkit._util import redaction
from support.own import case, examine, source
from support.school import TAUGHT, WORDS, School, briefs
from support.server import Call

URL = "postgres://me:Wm4otter@localhost/db"
LOGIN = """
import os

def login() -> dict:
    "Logs in."
    raise ValueError(f"refused {os.environ['PGPASSWORD']!r} {os.environ['STRIPE_KEY']}")

root_agent = llm("root", tools=[login])
"""


@pytest.fixture(autouse=True)
def forget_secrets():
    yield
    redaction.reread_environment()


def holders(folder, text):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]


def test_a_secret_that_a_tool_echoes_is_nowhere(evalkit, server, monkeypatch, tmp_path):
    monkeypatch.setenv("PGPASSWORD", "Wm4otter\\\"'<&>é")
    monkeypatch.setenv("STRIPE_KEY", "-----BEGIN KEY-----\nWm4otterTUFERVVQ0001\n-----END KEY-----")
    server.brain = lambda request: Call("login", {})

    ran = examine(
        evalkit, {"bot/agent.py": source(LOGIN)}, "report.junit=j.xml", "report.adk_web=true"
    )

    assert "refused '[redacted]' [redacted]" in ran.out and "otter" not in ran.out
    assert "[redacted]" in ElementTree.parse(tmp_path / "j.xml").find(".//failure").text
    assert "report.html" in holders(tmp_path, "[redacted]")
    assert not holders(tmp_path, "otter")


@pytest.mark.parametrize("loop", [["loop=gepa", "loop.budget=12"], ["loop=workflow"]])
def test_a_url_with_a_password_in_every_case(evalkit, server, tmp_path, loop):
    school = School(evalkit, server)
    for path in tmp_path.glob("*.jsonl"):
        path.write_text(path.read_text().replace('"user": "', f'"user": "{URL} '))
    school.coach("Know everything.")
    exam = school.run("split=test")

    stopped = school.run(*loop, "limits.calls=5")
    ran = evalkit(f"resume={stopped.folder}", "limits.calls=500")

    assert stopped.code == 3 and ran.report["loop"]["winner"] == TAUGHT
    assert (ran.report["gate"]["decision"], ran.report["gate"]["shown"]) == ("ship", 1)
    compared = evalkit("task=compare", f"run={ran.folder}", f"baseline={exam.folder}")
    assert {f"test-{word}" for word in WORDS} <= set(compared.report["compare"]["fixed"])
    assert "me:[redacted]@" in json.dumps(briefs(server))
    assert "otter" not in json.dumps(briefs(server)) and not holders(tmp_path / "runs", "otter")


def test_runs_that_knew_different_secrets_are_still_paired(evalkit, server, monkeypatch):
    cases = [case(say="Is Wm4otter-9 safe?")]
    before = examine(evalkit, cases=cases)
    monkeypatch.setenv("PGPASSWORD", "Wm4otter-9")
    after = examine(evalkit, cases=cases)

    ran = evalkit("task=compare", f"run={after.folder}", f"baseline={before.folder}")

    assert ran.code == 0 and not ran.report["compare"]["unpaired"]["changed"]


def test_a_right_answer_that_holds_a_password_passes_again(evalkit, server, tmp_path):
    """Neither the cache nor a resume grades a masked answer against the unmasked reference."""
    judge = """
from pathlib import Path

def same(case, transcript):
    assert not Path("down").exists()
    return transcript.response == case.turns[0].reference
"""
    server.brain = lambda request: URL

    def run():
        options = ("cache=true", "judge=checker", "judge.checker.function=judge.py:same")
        return examine(evalkit, {"judge.py": judge}, *options, cases=[case(URL, reference=URL)])

    (tmp_path / "down").touch()
    erred = run()
    (tmp_path / "down").unlink()

    assert list(erred.statuses.values()) == ["error"]
    assert list(evalkit(f"resume={erred.folder}").statuses.values()) == ["passed"]
    assert list(run().statuses.values()) == ["passed"]
    assert not holders(tmp_path / "runs", "otter")
