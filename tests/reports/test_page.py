"""What the page holds, read without a browser."""

import json
import re

import pytest

from evalkit.loop.record import Candidate
from evalkit.reports.html import cases
from evalkit.reports.stored import write_pages
from evalkit.store.folder import RunFolder
from evalkit.store.records import Note
from evalkit.store.run_ref import RunRef
from evalkit_worlds.dinner.world import Dinner
from support.server import Call

MARKUP = "<script>alert(1)</script>"
ESCAPED = "&lt;script&gt;alert(1)&lt;/script&gt;"


def html(ran):
    return (ran.folder / "report.html").read_text("utf-8")


def rewritten(ran, *lines):
    folder = RunFolder(ran.folder)
    history = folder.history()
    for line in lines:
        history.add(line)
    write_pages(folder, history)
    return html(ran)


def call_marks(page):
    return re.findall(r'<tr class="\w*"><td><span class="mark (\w+)">([\w ]+)<', page)


def uninstall_the_world(ran):
    path = ran.folder / "run.json"
    manifest = json.loads(path.read_text("utf-8"))
    manifest["config"]["world"]["kind"] = "gone"
    path.write_text(json.dumps(manifest), "utf-8")


def test_the_page_is_rebuilt_from_the_folder_alone(evalkit):
    ran = evalkit("repeats=2", "cases=p1")

    assert html(ran) == rewritten(ran)
    assert "p1 #2" in html(ran)
    assert "pass^2" in html(ran)


def test_a_drawing_that_crashes_costs_only_itself(evalkit, monkeypatch):
    monkeypatch.setattr(Dinner, "draw", lambda *_: 1 / 0)
    ran = evalkit("cases=p1")

    assert ran.code == 0
    assert "failed to draw 1 of the attempts. ZeroDivisionError" in html(ran)
    assert "Tom went hungry" in html(ran)


def test_forbidden_calls_are_the_judges_even_once_the_world_is_gone(evalkit):
    ran = evalkit("world=bank", "judge=trajectory", "judge.trajectory.forbidden=my_transactions")
    counted = ran.report["judges"]["trajectory"]["counts"]["forbidden_calls"]
    assert call_marks(html(ran)).count(("failed", "forbidden")) == counted > 0

    uninstall_the_world(ran)
    page = rewritten(ran)
    results = ran.folder / "results.jsonl"
    results.write_text(results.read_text().replace('"details":', '"gone":'))

    assert call_marks(page).count(("failed", "forbidden")) == counted
    assert call_marks(rewritten(ran)) == call_marks(page)  # as an older run is stored
    assert "the world did not load" in page
    assert "Ledger before" not in page


@pytest.fixture
def surplus_call(evalkit, server):
    """An agent that makes the one expected call and another, and the arguments that examine it."""
    (evalkit.folder / "twice").mkdir()
    (evalkit.folder / "twice" / "agent.py").write_text(
        "from google.adk.agents import Agent\n"
        "def look(item: str): return item\n"
        "root_agent = Agent(name='twice', model='gemini-2.5-flash', tools=[look])\n"
    )
    expected = [{"tool_name": "look", "tool_input": {"item": "a"}}]
    (evalkit.folder / "one.test.json").write_text(
        json.dumps([{"query": "Look.", "expected_tool_use": expected}])
    )
    replies = iter([Call("look", {"item": "a"}), Call("look", {"item": "b"}), "Done."])
    server.brain = lambda _: next(replies)
    return ["world=evalset", "world.path=one.test.json", "agent.path=twice", "tools.live=all"]


@pytest.mark.parametrize("judge", ["trajectory", "criteria"])
@pytest.mark.parametrize(("match", "mark"), [("EXACT", "failed"), ("IN_ORDER", "skipped")])
def test_calls_are_aligned_by_the_judges_rule(evalkit, surplus_call, judge, match, mark):
    criteria = {"tool_trajectory_avg_score": {"threshold": 1, "match_type": match}}
    (evalkit.folder / "test_config.json").write_text(json.dumps({"criteria": criteria}))
    options = [f"judge.trajectory.match={match}"] if judge == "trajectory" else []

    ran = evalkit(*surplus_call, f"judge={judge}", *options)

    assert call_marks(html(ran)) == [("passed", "matched"), (mark, "surplus")]
    assert ran.report["counts"]["failed"] == (mark == "failed")
    [verdict] = ran.report["cases"][0]["verdicts"].values()
    assert list(verdict) == ["status", "score", "reasons", "counts"]

    # The details are enough, and so are the reasons, which are all that an older run has.
    results = ran.folder / "results.jsonl"
    whole = results.read_text()
    for field in ("reasons", "details"):
        results.write_text(whole.replace(f'"{field}":', '"gone":'))
        assert call_marks(rewritten(ran)) == [("passed", "matched"), (mark, "surplus")]


def test_control_characters_are_spelt_out_and_long_answers_cut(evalkit, server):
    server.brain = lambda _: "\x1b[31m\u202e" + "x" * 30_000
    page = html(evalkit("cases=p1"))

    assert r"\x1b[31m\u202e" in page
    assert "10,006 more characters" in page


def test_the_size_is_bounded_and_the_page_says_so(evalkit, monkeypatch):
    monkeypatch.setattr(cases, "DETAIL_BUDGET", 1)
    monkeypatch.setattr(cases, "MOST_LISTED", 5)
    page = html(evalkit("world=dinner"))

    assert "opens 1 of 8 attempts in full and lists 5" in page
    assert (page.count('class="detail"'), page.count('class="case"')) == (1, 5)


def test_a_branching_loop_that_was_cut_short(evalkit):
    def candidate(number, parent, fate, score=None):
        texts = {"instructions": {"host": f"{MARKUP} {number}"}, "reasons": [MARKUP], "why": MARKUP}
        found = Candidate(number=number, parent=parent, fate=fate, score=score, **texts)
        return found.to_note(str(number))

    page = rewritten(
        evalkit("cases=p1"),
        candidate(0, None, "kept", 0.1),
        candidate(1, 0, "dropped", 0.1),
        candidate(2, 0, "refused"),
        candidate(3, 1, "kept", 0.9),
    )

    assert re.findall(r'href="#candidate-(\d)"', page) == ["0", "1", "3", "2"]
    assert re.findall(r"<title>Candidate (\d)", page) == ["0", "3"]
    assert f"{ESCAPED} <del>1</del><ins>3</ins>" in page
    assert MARKUP not in page


def test_a_calibration_opens_on_kappa(evalkit):
    page = html(evalkit("task=calibrate", "judge=rating"))

    assert page.index("kappa of rating") < page.index("Pass rate")
    assert "wrong, but passed" in page


def test_any_other_note_is_shown(evalkit):
    note = Note(topic="my_findings", data={"rows_read": 12345, "odd": [{MARKUP: MARKUP}]})
    page = rewritten(evalkit("cases=p1"), note)

    assert "<h2>My findings</h2>" in page
    assert "<dt>rows read</dt><dd>12,345</dd>" in page
    assert f"<dt>{ESCAPED}</dt><dd>{ESCAPED}</dd>" in page


def test_a_run_with_no_pass_rate_still_shows_the_attempts_it_kept(evalkit):
    ran = evalkit("cases=p1")
    exam = RunFolder(ran.folder).history().main
    page = rewritten(ran, exam.model_copy(update={"role": "working"}))

    assert "Pass rate" not in page
    assert "Tom went hungry" in page


def test_a_case_links_to_its_trace_where_there_is_one(evalkit):
    ran = evalkit("cases=[p1,p2]")
    folder = RunFolder(ran.folder)
    traces = {folder.history().main.id: {"p2#0": "tr-2"}}
    where = {"tracking_uri": "https://mlflow.example", "experiment_id": "7", "run_id": "r"}
    RunRef(**where, traces=traces).write(folder)

    assert re.findall(r'"#case=(\w+)">[^<]*</a> <a href="([^"]*)"', rewritten(ran)) == [
        ("p2", "https://mlflow.example/#/experiments/7/traces?selectedEvaluationId=tr-2")
    ]
