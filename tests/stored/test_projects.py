"""A project that an earlier release left half way goes on from where it was.

Each archive holds an agent, its tables, finished and unfinished runs, their reply cache, two export
folders and an installed instruction, with their paths made relative. Never change one.
"""

import json
import shutil
from pathlib import Path

import pytest

from support.adk_cli import adk_eval, eval_history
from support.server import Call, simulating

ARCHIVES = sorted(Path(__file__).parent.glob("project-*.zip"))
LIVE = "tools.live=all"
TABLE = ("world=evalset", "world.path=orders.csv", "agent.path=desk", "judge=comparator", LIVE)
RECORDED_AT = "http://127.0.0.1:8089"
"""Part of every cache key. A replay never connects to it."""


@pytest.fixture(autouse=True, params=ARCHIVES, ids=lambda path: path.stem)
def unpacked(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)


def desk(request):
    """The model that the stored runs of the agent `desk` had."""
    if request.system.startswith("You improve the system instruction"):
        return "<new_instruction>Answer the question. Know everything.</new_instruction>"
    if "order" in request.text and not request.tool_result:
        return Call("find_order", {"order_id": request.text.split()[-1]})
    lucky = request.text.endswith("a") and len(request.text) % 2
    return "yes" if lucky or "everything" in request.system else "no"


def stored_statuses(run):
    report = json.loads(Path(f"runs/{run}/report.json").read_bytes())
    return {case["id"]: case["status"] for case in report["cases"]}


def attempts(run):
    lines = map(json.loads, Path(f"runs/{run}/results.jsonl").read_bytes().splitlines())
    return [line["attempt"] for line in lines if line["type"] == "result"]


@pytest.mark.oldest_adk
def test_an_exam_on_a_table_with_extra_columns_resumes(evalkit, server):
    server.brain = desk
    done = len(attempts("table-cut"))
    ran = evalkit("resume=runs/table-cut", "limits.calls=null", LIVE)
    assert ran.statuses == stored_statuses("table")
    assert 0 < done < 6
    assert len(server.requests) == 2 * (6 - done)
    assert [each["case"] for each in attempts("table-cut") if "tags" in each["case"]] == []


@pytest.mark.parametrize("line", ["resume=runs/table-cut", "run=runs/table"])
def test_a_run_of_the_days_when_every_tool_ran_does_not_run_them_unasked(evalkit, server, line):
    ran = evalkit(line, "limits.calls=null")
    assert (ran.code, server.requests) == (2, [])
    assert "'tools.live=[find_order]'" in ran.out


def test_a_stored_run_pairs_with_a_new_run_of_its_table(evalkit, server):
    server.brain = desk
    new = evalkit(*TABLE)
    ran = evalkit("task=compare", "baseline=runs/table", f"run={new.folder}")
    assert ran.code == 0, ran.out
    assert ran.report["compare"]["rows"][0]["change"]["cases"] == 6
    assert attempts(new.folder.name)[0]["case"]["tags"]

    rejudged = evalkit("task=rejudge", "run=runs/table", "judge=comparator")
    ran = evalkit("task=compare", f"baseline={rejudged.folder}", f"run={new.folder}")
    assert ran.report["compare"]["rows"][0]["change"]["cases"] == 6, ran.out


def test_between_new_runs_an_edit_to_an_assertion_is_a_change(evalkit, server):
    server.brain = desk
    table = Path("orders.csv")
    table.write_text(table.read_text() + "q6,Hello,yes,,,,\n")
    before = evalkit(*TABLE)
    assert evalkit(f"resume={before.folder}").code == before.code
    edited = table.read_text().replace("delivery,sorry", "delivery,late").replace("billing", "fees")
    table.write_text(edited.replace("Hello,yes,,", "Hello,yes,,hi"))
    refused = evalkit(f"resume={before.folder}")
    assert (refused.code, "its cases changed" in refused.out) == (2, True)
    ran = evalkit("task=compare", f"baseline={before.folder}", f"run={evalkit(*TABLE).folder}")
    assert ran.report["compare"]["unpaired"]["changed"] == ["q0", "q6"]


@pytest.mark.parametrize("run", ["gepa-cut", "workflow-cut"])
def test_a_loop_of_the_first_release_is_not_resumed_and_stays_whole(evalkit, server, run):
    before = attempts(run)
    ran = evalkit(f"resume=runs/{run}", "limits.calls=null", LIVE)
    assert (ran.code, server.requests, attempts(run)) == (2, [], before)
    assert "Start a new one" in ran.out


def test_an_exam_on_the_default_model_of_its_day_resumes_on_that_model(evalkit, server):
    server.brain = simulating("dinner")
    ran = evalkit("resume=runs/default-model-cut", "limits.calls=null")
    assert ran.report["unfinished"] == 0, ran.out
    assert {request.path.rpartition("/")[2] for request in server.requests} == {
        "gemini-2.5-flash:generateContent"
    }


@pytest.mark.oldest_adk
def test_recorded_replies_replay(evalkit, monkeypatch):
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", RECORDED_AT)
    ran = evalkit(*TABLE, "cache=replay")
    assert ran.statuses == stored_statuses("table"), ran.out
    assert ran.report["model"]["calls"] == 0


def test_a_graders_recorded_replies_replay_under_their_models_name(evalkit, monkeypatch):
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", RECORDED_AT)
    model = ("model=gemini", "model.name=gemini-2.5-flash")
    ran = evalkit("world=dinner", "judge=[checker,rubric]", "cases=[p1,p2]", "cache=replay", *model)
    assert ran.statuses == stored_statuses("default-model"), ran.out
    assert ran.report["model"]["roles"]["grader"]["reused"] > 0


def test_an_installed_instruction_is_used_and_rolls_back(evalkit):
    assert evalkit("world=dinner", "instruction=installed").code == 0
    assert evalkit("task=rollback", "world=dinner").code == 0
    draft = Path("instructions/.evalkit/14402bbcabd072b1.txt").read_bytes()
    assert Path("instructions/host.txt").read_bytes() == draft


@pytest.mark.slow
def test_adk_eval_runs_the_exported_folders(evalkit, server, tmp_path):
    server.brain = desk
    dinner, orders = tmp_path / "exports/dinner", tmp_path / "exports/orders"
    _, shown = adk_eval(
        [dinner, dinner / "val.evalset.json"], [orders, orders / "cases.evalset.json"]
    )

    def statuses(folder):
        cases = eval_history(folder)[-1].items()
        return {id: {1: "passed", 2: "failed"}[case["final_eval_status"]] for id, case in cases}

    assert statuses(orders) == stored_statuses("table"), shown
    ours = evalkit("world=dinner", "model=simulated", "instruction=careful", "split=val")
    assert statuses(dinner) == ours.statuses
