"""What each release stored of a user's own agent, with tools and images, opens whole.

Each archive holds `support.shop_project`, its runs, their recording and an MLflow store. The first
release could not record tools. Never change one.
"""

import base64
import json
import shutil
from pathlib import Path

import pytest

from evalkit.store.folder import RunFolder
from evalkit.store.run_ref import database_uri
from mlflow import MlflowClient
from support import shop_project, tracking
from support.shop_project import EXAM, PHOTO

ARCHIVES = sorted(Path(__file__).parent.glob("shop-*.zip"))
STATUSES = {"where": "passed", "wrong": "failed", "lost": "failed", "dented": "passed"}
REPLAY = (*EXAM, "repeats=2", "cache=replay", "cache_dir=recording")


@pytest.fixture(autouse=True, params=ARCHIVES, ids=lambda path: path.stem)
def unpacked(request, evalkit):
    shutil.unpack_archive(request.param, evalkit.folder)


@pytest.fixture
def recorded_address(monkeypatch):
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", f"http://127.0.0.1:{shop_project.RECORDED_AT}")


def read_attempts(folder):
    history = RunFolder(Path(folder)).history()
    return {(each.case.id, each.repeat): each for each in history.attempts(history.main)}


@pytest.mark.parametrize("run", ["exam", "rejudged"])
def test_an_attempt_has_its_images_calls_and_crash(run):
    attempts = read_attempts(f"runs/{run}")

    assert len(attempts) == 8
    for repeat in (0, 1):
        image = attempts["dented", repeat].case.turns[0].parts[1]["inline_data"]
        assert base64.urlsafe_b64decode(image["data"]) == PHOTO
        where = attempts["where", repeat].transcript
        [call] = where.turns[0].tool_calls
        assert (call.args, where.response) == ({"order_id": "A1"}, "en route à Liège")
        assert base64.b64decode(call.result["photo"]) == PHOTO
        assert where.state["order"] == "A1"
        assert "no such order" in attempts["lost", repeat].model_dump_json()


@pytest.mark.parametrize("unpacked", ARCHIVES[1:], indirect=True, ids=lambda path: path.stem)
def test_values_that_attempts_share_are_put_back():
    assert '"instruction":{"shared":' in Path("runs/exam/results.jsonl").read_text("utf-8")
    for attempt in read_attempts("runs/exam").values():
        first = attempt.transcript.turns[0].model_calls[0]
        assert first.instruction.startswith("Help.")
        assert first.tools[0]["function_declarations"][0]["name"] == "find_order"


def test_stored_attempts_are_judged_and_compared_again(evalkit):
    again = evalkit("task=rejudge", "run=runs/exam")
    compared = evalkit("task=compare", "baseline=runs/exam", f"run={again.folder}")

    assert again.statuses == STATUSES, again.out
    assert compared.report["compare"]["rows"][0]["change"]["cases"] == 4, compared.out


def test_an_exam_that_was_cut_short_resumes(evalkit, server):
    server.brain = shop_project.answer
    before = read_attempts("runs/cut")

    ran = evalkit("resume=runs/cut", "limits.calls=null", "tools.live=[find_order]")

    after = read_attempts("runs/cut")
    assert (ran.statuses, len(before), len(after)) == (STATUSES, 2, 8), ran.out
    assert {key: after[key] for key in before} == before


@pytest.mark.oldest_adk
def test_recorded_replies_replay_beside_a_live_tool(evalkit, recorded_address):
    ran = evalkit(*REPLAY, "tools.live=[find_order]")

    assert ran.statuses == STATUSES, ran.out
    assert (ran.report["model"]["calls"], ran.report["model"]["reused"]) == (0, 12)


@pytest.mark.oldest_adk
@pytest.mark.parametrize("unpacked", ARCHIVES[1:], indirect=True, ids=lambda path: path.stem)
def test_recorded_tools_replay_with_their_state_images_and_errors(evalkit, recorded_address):
    ran = evalkit(*REPLAY, "tools.cache=true")

    assert (ran.statuses, Path("ran.log").exists()) == (STATUSES, False), ran.out
    attempts = read_attempts(ran.folder)
    where = attempts["where", 1].transcript
    assert where.state["order"] == "A1"
    assert base64.b64decode(where.turns[0].tool_calls[0].result["photo"]) == PHOTO
    assert attempts["lost", 1].transcript.crash.type == "LookupError"


def test_mlflow_keeps_its_run_and_traces_through_a_sync(evalkit, tmp_path):
    [ref] = [json.loads(path.read_bytes()) for path in Path("runs").glob("*/mlflow.json")]

    assert evalkit("task=sync").code == 0

    uri = database_uri(tmp_path / "runs" / "mlflow.db")
    client = MlflowClient(uri, uri)
    assert len(client.search_runs([ref["experiment_id"]])) == len(
        list(Path("runs").glob("*/run.*"))
    )
    assert client.get_run(ref["run_id"]).data.metrics["pass_rate"] == 0.5
    traces = tracking.traces(client, ref["run_id"])
    assert sorted(map(tracking.sitting, traces)) == [(case, 0) for case in sorted(STATUSES)]
    assert all(map(tracking.feedback, traces))
