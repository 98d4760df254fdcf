"""A result belongs to one version of the agent: on a resume, in a recording and at an install."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import evalkit as api
from support.priced import EDITS, Till, recording_without_version
from support.server import Status

RECORD = ("cache=true", "tools.cache=true", "cache_dir=recording")
REPLAY = ("cache=replay", *RECORD[1:])
each_edit = pytest.mark.parametrize("named", EDITS)


@pytest.fixture
def till(evalkit, server, monkeypatch):
    till = Till(evalkit.folder, server, monkeypatch)
    yield till
    till.forget()


@pytest.fixture
def unfinished(evalkit, server, till):
    server.brain = lambda asked: Status(400) if asked.text == "toaster" else till.answer(asked)
    ran = evalkit()
    assert ran.code == 3, ran.out
    server.brain = till.answer
    return ran.folder


def drop_version(folder):
    manifest = json.loads((folder / "run.json").read_text())
    del manifest["agent_version"]
    (folder / "run.json").write_text(json.dumps(manifest))


@each_edit
def test_a_resume_names_what_changed_and_goes_on_once_it_is_undone(
    evalkit, till, unfinished, named
):
    file, old, new = EDITS[named]
    till.edit(file, old, new)
    refused = evalkit(f"resume={unfinished}")
    assert refused.code == 2 and named in refused.out
    till.edit(file, new, old)
    till.edit_what_is_not_the_agent()
    assert evalkit(f"resume={unfinished}").code == 0


def test_a_declaration_that_no_file_shows_is_part_of_the_version(evalkit, till, monkeypatch):
    sizes = "import os, typing\nSize = typing.Literal[tuple(os.environ['SIZES'])]\n"
    till.edit(
        "till/tools/price.py",
        "def price(item: str",
        f"{sizes}def price(item: str, size: Size = 's'",
    )
    monkeypatch.setenv("SIZES", "sm")
    first = evalkit()
    for sizes, code in (("ms", 0), ("sml", 2)):
        monkeypatch.setenv("SIZES", sizes)
        till.forget()
        ran = evalkit(f"resume={first.folder}")
        assert (ran.code, "the declaration of price" in ran.out) == (code, bool(code))


def test_an_exam_with_no_version_resumes_and_pairs_and_says_so(evalkit, till, unfinished):
    drop_version(unfinished)
    resumed = evalkit(f"resume={unfinished}")
    compared = evalkit("task=compare", f"baseline={unfinished}", f"run={evalkit().folder}")
    for ran in (resumed, compared):
        assert ran.code == 0 and "changes could not be checked" in ran.out


def test_a_comparison_names_what_changed(evalkit, till):
    before = evalkit().folder
    till.edit(*EDITS["../till_stock.py"])
    rejudged = evalkit("task=rejudge", f"run={before}").folder
    ran = evalkit("task=compare", f"baseline={rejudged}", f"run={evalkit().folder}")
    assert ran.report["compare"]["agent_changes"] == ["../till_stock.py"]
    assert "../till_stock.py" in ran.out


def test_broken_code_fails_the_replay_and_is_recorded_again(evalkit, till):
    assert evalkit(*RECORD).code == 0
    till.edit(*EDITS["../till_stock.py"])
    stale = evalkit(*REPLAY)
    assert (stale.code, till.count_calls()) == (3, 2) and "../till_stock.py" in stale.out
    again = evalkit(*RECORD)
    assert (again.code, till.count_calls()) == (1, 4) and "../till_stock.py" in again.out
    assert evalkit(*REPLAY).code == 1


def test_a_recording_with_no_version_replays_until_it_is_made_again(evalkit, till):
    with recording_without_version():
        evalkit(*RECORD)
    old = evalkit(*REPLAY)
    assert old.code == 0 and "changes could not be checked" in old.out
    assert (evalkit(*RECORD).code, till.count_calls()) == (0, 4)
    assert "could not be checked" not in evalkit(*REPLAY).out
    till.edit(*EDITS["../till_stock.py"])
    assert evalkit(*REPLAY).code == 3


def test_a_recording_holds_in_another_checkout_with_more_cases(evalkit, till, monkeypatch):
    evalkit(*RECORD)
    till.edit_what_is_not_the_agent()
    till.edit("till/cases.csv", "b,", "c,pan,40\nb,")
    assert (evalkit(*RECORD).code, till.count_calls()) == (0, 3)

    other = evalkit.folder.with_name(f"{evalkit.folder.name}-other")
    shutil.copytree(evalkit.folder, other, ignore=shutil.ignore_patterns("runs"))
    for path in other.rglob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    till.forget()
    till.folder = other
    monkeypatch.chdir(other)
    assert (evalkit(*REPLAY).code, till.count_calls()) == (0, 3)


def test_code_that_a_process_imported_before_an_edit_is_not_recorded_as_the_new(evalkit, till):
    evalkit()
    Path("till_stock.py").write_text("def look_up(item):\n    return {'euros': 999}\n")
    assert evalkit(*RECORD).code == 0  # this process still runs the old code
    till.forget()
    assert evalkit(*REPLAY).code == 3


def test_a_script_may_change_how_it_calls_the_exam_but_not_its_tool(evalkit, till):
    from runpy import run_path

    script = """
import evalkit
from google.adk.agents import Agent
def price(item: str):
    return {'euros': 40}
agent = Agent(name='till', model='gemini-2.5-flash', tools=[price])
result = evalkit.evaluate(agent, 'tools.cache=true', 'mlflow.enabled=false', cache=True)
"""
    codes = []
    for old, new in (("", ""), ("cache=True", "cache='replay'"), ("40", "41")):
        Path("exam.py").write_text(script := script.replace(old, new))
        codes.append(run_path("exam.py", run_name="exam")["result"].exit_code)
    assert codes == [0, 0, 3]


def test_an_agent_that_is_handed_over_replays_what_the_command_recorded(evalkit, till):
    evalkit(*RECORD)
    assert api.evaluate(sys.modules["till.agent"].root_agent, *REPLAY, "mlflow.enabled=false").ok


def test_run_repeats_an_exam_with_its_floor_and_its_limits(evalkit, till):
    till.edit("till/cases.csv", "toaster,40", "toaster,41")
    strict, lenient = evalkit(), evalkit("fail_under=0.5")
    for task in ("task=run", "task=rejudge"):
        assert evalkit(task, f"run={strict.folder}", "config=null", "tools.live=all").code == 1
        assert evalkit(task, f"run={lenient.folder}").code == 0
    assert evalkit(f"run={strict.folder}", "fail_under=0.5").code == 0

    capped = evalkit("limits.calls=1")
    assert evalkit(f"run={capped.folder}").code == capped.code == 3
    assert evalkit(f"run={capped.folder}", "limits.calls=null").code == 1


def test_run_keeps_a_cap_that_the_project_has_gained_since(evalkit, till):
    first = evalkit()
    till.edit("evalkit.yaml", "judge:", "limits: {calls: 1}\njudge:")
    assert evalkit(f"run={first.folder}").code == 3
