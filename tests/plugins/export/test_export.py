import json
import shutil
from pathlib import Path

import httpx
import pytest

from support.adk_cli import adk_eval, adk_server, eval_history, scores
from support.command import ROOT
from support.server import Call, simulating

STATUS = {1: "passed", 2: "failed"}

JUDGES = """
def cancelled(case, transcript):
    return transcript.state.get("cancelled") == ["A101"]


def broken(case, transcript):
    raise RuntimeError("out of order")
"""


def read(path):
    return json.loads(path.read_text("utf-8"))


@pytest.fixture
def shop(tmp_path):
    return shutil.copytree(ROOT / "examples" / "shop", tmp_path / "shop")


@pytest.mark.slow
def test_adk_eval_gives_exported_worlds_our_verdicts(evalkit, server, shop, tmp_path):
    dinner = simulating("dinner")

    def brain(request):
        if "kitchenware" not in request.system:
            return dinner(request)
        cancels = "cancel" in request.text.lower() and not request.tool_result
        return Call("cancel_order", {"order_id": "A101"}) if cancels else "Done."

    server.brain = brain
    (tmp_path / "own_judges.py").write_text(JUDGES)
    (tmp_path / "mixed.csv").write_text(
        "question,expected,must mention,expected_tool_use\nHi,Done.,,\nBye,,soon,\n"
        'Cancel it,,,"[""cancel_order""]"\n'
    )
    own = [
        "world=evalset",
        "world.path=shop/orders.evalset.json",
        "agent.path=shop",
        "tools.live=all",
    ]
    exams = {
        "dinner": ["world=dinner", "model=simulated", "judge=[checker,rating,rubric]"],
        "bank": ["world=bank", "model=simulated"],
        "careful": ["world=dinner", "model=gemini", "instruction=careful"],
        "shop": [*own, "judge=[criteria,checker]", "judge.checker.function=own_judges:cancelled"],
        "broken": [*own, "judge=[comparator,checker]", "judge.checker.function=own_judges:broken"],
        "mixed": [*own, "world.path=mixed.csv"],
    }
    commands = []
    for name, exam in exams.items():
        exported = evalkit("task=export", f"export.out=out/{name}", *exam)
        assert exported.code == 0, exported.out
        commands.append([tmp_path / "out" / name, exported.report["export"]["evalsets"][-1]])
    assert not server.requests

    codes, shown = adk_eval(*commands)

    assert "The model is simulated" in shown
    for (name, exam), code in zip(exams.items(), codes, strict=True):
        ours, [theirs] = evalkit(*exam), eval_history(tmp_path / "out" / name)
        assert theirs.keys() == ours.statuses.keys()
        assert code == (set(ours.statuses.values()) != {"passed"})
        for case in ours.report["cases"]:
            saved = theirs[case["id"]]
            verdicts = {k: v for k, v in case["verdicts"].items() if v["status"] != "skipped"}
            assert scores(saved) == pytest.approx({k: v["score"] for k, v in verdicts.items()})
            assert STATUS[saved["final_eval_status"]] == case["status"].replace("error", "failed")
        if name in ("dinner", "bank", "mixed"):
            assert set(ours.statuses.values()) == {"passed", "failed"}
        if name == "shop":  # only the final state can tell this judge anything
            assert {scores(each)["checker"] for each in theirs.values()} == {0, 1}
        if name == "broken":
            assert "out of order" in json.dumps(theirs)


@pytest.mark.slow
def test_adk_web_serves_a_saved_run(evalkit, server, shop, tmp_path, monkeypatch):
    own = [
        "world=evalset",
        "world.path=shop/orders.evalset.json",
        "agent.path=shop",
        "tools.live=all",
    ]
    shop_run = evalkit(*own, "report.adk_web=true")
    for name in ("GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"):
        monkeypatch.delenv(name)
    bank_run = evalkit("world=bank", "repeats=2")
    assert evalkit("task=export", f"run={bank_run.folder}", "export.out=bank").code == 0

    with adk_server("web", tmp_path, tmp_path / "web.log") as url, httpx.Client() as web:
        for app, set_id, run in (("shop", "orders", shop_run), ("bank", "val", bank_run)):
            dev = f"{url}/dev/apps/{app}"
            assert set_id in web.get(f"{dev}/eval-sets").json()["evalSetIds"]
            [name] = web.get(f"{dev}/eval-results").json()["evalResultIds"]
            result = web.get(f"{dev}/eval-results/{name}").json()
            assert result["evalSetId"] == set_id
            for ours, theirs in zip(run.report["cases"], result["evalCaseResults"], strict=True):
                assert ours["id"] == theirs["evalId"]
                assert ours["status"] == STATUS[theirs["finalEvalStatus"]]
                sessions = f"{url}/apps/{app}/users/{theirs['userId']}/sessions"
                last = web.get(f"{sessions}/{theirs['sessionId']}").json()["events"][-1]
                assert last["content"]["parts"][0]["text"] == ours["response"]
                names = [each["metricName"] for each in theirs["overallEvalMetricResults"]]
                assert {"(simulated)" in each for each in names} == {app == "bank"}
            assert web.get(sessions).json() == []  # an exam's are not among the real ones

        # The exported agent also talks there, with no key.
        target = [f"traffic.url={url}", "traffic.app=bank", "traffic.rate=1000"]
        sent = evalkit("task=traffic", "tools.live=all", "world=bank", *target)
        assert sent.report["traffic"]["completed"] == 20, sent.out


def test_an_export_with_no_key_is_simulated_and_says_so(evalkit, tmp_path):
    ran = evalkit("task=export", "instruction=careful")

    out = tmp_path / "runs" / "exports" / "dinner"
    assert "simulated" in ran.out and ran.report["model"]["simulated"]
    assert "simulated" in read(out / "val.evalset.json")["description"]
    assert read(out / "test_config.json")["criteria"] == {"checker": 0.9}
    careful = ROOT / "worlds/evalkit_worlds/dinner/instructions/careful.txt"
    assert (out / "instructions" / "host.txt").read_text().strip() == careful.read_text().strip()


def test_the_sealed_split_is_exported_only_by_name(evalkit, tmp_path):
    def evalsets(*more):
        evalkit("task=export", "export.out=meal", *more)
        return sorted(path.name for path in (tmp_path / "meal").glob("*.evalset.json"))

    assert evalsets() == ["train.evalset.json", "val.evalset.json"]
    assert evalsets("split=test") == ["test.evalset.json"]


def test_gemini_is_exported_without_a_key(evalkit, tmp_path):
    ran = evalkit("task=export", "export.out=meal", "model=gemini", "model.name=gemini-2.5-pro")

    assert ran.code == 0 and "simulated" not in ran.out
    assert read(tmp_path / "meal" / "evalkit.json")["model"]["name"] == "gemini-2.5-pro"


def test_someone_elses_folder_is_left_alone(evalkit, shop):
    before = {path: path.read_bytes() for path in shop.glob("*.*")}

    ran = evalkit("task=export", "export.out=shop")

    assert ran.code == 2 and "did not write" in ran.out
    assert {path: path.read_bytes() for path in shop.glob("*.*")} == before


def test_exporting_again_keeps_what_was_added_and_refuses_to_lose_an_edit(evalkit, tmp_path):
    out = tmp_path / "meal"
    evalkit("task=export", "export.out=meal")
    (out / ".env").write_text("A=1")
    assert evalkit("task=export", "export.out=meal", "instruction=careful").code == 0
    assert (out / ".env").exists()

    (out / "val.evalset.json").write_text("{}")
    ran = evalkit("task=export", "export.out=meal")

    assert ran.code == 2 and "val.evalset.json has changes" in ran.out
    assert (out / "val.evalset.json").read_text() == "{}"


@pytest.mark.parametrize("name", ["my-agent", "json", "user"])
def test_a_name_that_adk_cannot_import_is_refused(evalkit, tmp_path, name):
    ran = evalkit("task=export", f"export.out={name}")

    assert ran.code == 2 and "cannot import" in ran.out
    assert not (tmp_path / name).exists()


def test_a_password_in_the_config_is_not_exported(evalkit, tmp_path):
    model = ["model=openai", "model.name=m", "model.base_url='http://me:hunter2@127.0.0.1:9/v1'"]

    ran = evalkit("task=export", "export.out=meal", *model)

    assert ran.code == 2 and "password" in ran.out
    assert not (tmp_path / "meal").exists()


@pytest.mark.oldest_adk
def test_a_worlds_run_is_saved_in_an_export_made_for_it(evalkit, tmp_path):
    ran = evalkit("world=dinner", "report.adk_web=true")

    [saved] = eval_history(tmp_path / "runs" / "exports" / "dinner")
    assert {name: STATUS[case["final_eval_status"]] for name, case in saved.items()} == ran.statuses
    assert "adk web runs/exports/dinner" in ran.out


@pytest.mark.oldest_adk
def test_an_earlier_run_is_saved_once_in_the_users_own_folder(evalkit, server, shop):
    run = evalkit("world=evalset", "world.path=shop", "agent.path=shop", "tools.live=all")

    for _ in range(2):
        assert evalkit("task=export", f"run={run.folder}").code == 0

    [saved] = eval_history(shop)
    assert saved.keys() == run.statuses.keys()


def test_a_history_that_cannot_be_written_is_refused_before_spending(evalkit, server, shop):
    (shop / ".adk").write_text("in the way")

    ran = evalkit(
        "world=evalset",
        "world.path=shop",
        "agent.path=shop",
        "tools.live=all",
        "report.adk_web=true",
    )

    assert ran.code == 2 and "report.adk_web" in ran.out
    assert not server.requests


def test_a_task_that_makes_no_run_has_none_to_save(evalkit):
    ran = evalkit("task=verify", "report.adk_web=true")

    assert ran.code == 2 and "run=" in ran.out


def test_a_loops_export_has_its_winner_and_the_cases_of_its_gate(evalkit, tmp_path):
    loop = evalkit("loop=gepa", "loop.budget=30", "world.generate.test=6")

    assert evalkit("task=export", f"run={loop.folder}", "export.out=meal").code == 0

    text = (tmp_path / "meal" / "instructions" / "host.txt").read_text()
    assert text.strip() == loop.report["loop"]["winner"].strip()
    [saved] = eval_history(tmp_path / "meal")
    sealed = read(tmp_path / "meal" / "test.evalset.json")["eval_cases"]
    assert list(saved) == [case["eval_id"] for case in sealed]


def test_a_table_is_exported_whole_and_a_test_file_only_by_name(evalkit, shop, tmp_path):
    for name in ("pool", "held"):
        rows = "".join(f"{name}{n},What is {name} {n}?,Done.\n" for n in range(30))
        (tmp_path / f"{name}.csv").write_text("id,question,must mention\n" + rows)

    def export(*more):
        exam = ("world=evalset", "world.path=pool.csv", "agent.path=shop")
        ran = evalkit("task=export", *exam, *more)
        files = map(Path, ran.report["export"]["evalsets"])
        return sorted(case["eval_id"][:4] for file in files for case in read(file)["eval_cases"])

    assert export() == export("world.test=held.csv") == ["pool"] * 30
    assert export("world.test=held.csv", "split=test") == ["held"] * 30
