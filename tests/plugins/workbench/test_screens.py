"""Each screen, without a browser. Its commands are the real ones, run in this process."""

import json
import re
import shlex

from evalkit.evalsets import read_evalset
from support.server import Status
from support.shop_desk import MEND
from support.workbench import act, examine_draft, find, mark, words, write_draft


def test_try_answers_under_stubs_goes_on_and_saves_a_case(start, support, evalkit, server):
    client = start()
    assert "No tool is real here" in words(client.get("/try"))

    first = act(client, "/try", message="Hello there")
    assert "Which order?" in words(first) and "not graded" in words(first)
    page = act(client, "/try", message="It is A2", after=first.url.path.rpartition("/")[2])
    assert "Hello there" in words(page) and "stub" in words(page) and "Friday" in words(page)
    save = f"{page.url.path}/save"
    assert "right answer" in client.post(save, json={"name": "late", "convert": True}).text
    assert client.post(save, json={"name": "where", "phrases": "x"}).status_code == 409
    saved = act(client, save, name="late", phrases="Friday", calls=True, convert=True)
    assert "Saved as late" in words(saved)

    case = read_evalset(evalkit.folder / "support/evals/support.evalset.json")[-1]
    assert [turn.user for turn in case.turns] == ["Hello there", "It is A2"]
    assert [call.name for call in case.turns[1].calls] == ["find_order"]
    tried = act(client, "/try", case="late")
    assert "late passed" in words(tried)
    shown = shlex.split(find(tried, "<pre>python -m evalkit (.*?)</pre>"))
    assert evalkit(*shown).statuses == {"late": "passed"}
    server.requests.clear()
    examine_draft(client, "train")
    assert "It is A2" in [request.text for request in server.requests]
    assert not support.exists()


def test_the_page_follows_edits_to_the_project(start, support, evalkit):
    client = start()
    project, agent = evalkit.folder / "evalkit.yaml", evalkit.folder / "support/agent.py"

    project.write_text(
        project.read_text().replace("[], stubs: support/evals/tools.yaml", "[refund]")
    )
    agent.write_text(agent.read_text().replace("Never offer a discount", "Be brief"))

    assert "Real tools: refund." in words(client.get("/try"))
    assert "Be brief" in client.get("/edit").text


def test_a_providers_error_is_told_and_can_be_resumed(start, support, server):
    think, server.brain = server.brain, lambda request: Status(400, "API key not valid")
    client = start()

    page = act(client, "/try", message="Where is A2?")
    assert "API key not valid" in words(page)
    exam = examine_draft(client, "val")
    assert "It did not finish" in words(exam) and "API key not valid" in words(exam)

    server.brain = think
    act(client, find(exam, 'data-post="(/runs/.*?/resume)"'))
    assert "It did not finish" not in words(client.get("/edit"))


def test_a_draft_survives_a_second_tab_and_a_restart(start):
    client = start()
    tab = client.get("/edit")
    stale = {"name": find(tab, 'data-name="(.*?)"'), "replaces": find(tab, 'data-version="(.*?)"')}

    assert "<ins>" in write_draft(client, "\nBook a table for\u202e all.").json()["diff"]
    refused = client.post("/edit/draft", json=stale | {"text": "Another tab's."})

    assert (refused.status_code, "another tab" in refused.text) == (409, True)
    kept = find(start().get("/edit"), "<textarea [^>]*data-value='(.*?)'")
    assert json.loads(kept) == "\nBook a table for\u202e all."
    write_draft(client, " ")
    assert "is empty" in client.post("/edit/exam", json={"cases": "val"}).text


def test_edit_shows_what_a_draft_fixed_and_examines_the_live_text_once(
    start, support, evalkit, commands
):
    source = (evalkit.folder / "support/agent.py").read_bytes()
    client = start()

    write_draft(client, "Answer.")
    assert "0 fixed" in words(examine_draft(client, "val"))
    write_draft(client, f"Answer. {MEND}")
    assert "The draft has changed since" in words(client.get("/edit"))
    page = words(examine_draft(client, "val"))

    assert re.search(r"[1-9]\d* fixed", page)
    assert "0 broken" in page and "has changed since" not in page
    assert ["name=live" in line for line in commands if "dry_run=true" not in line] == [
        True,
        False,
        False,
    ]
    assert (evalkit.folder / "support/agent.py").read_bytes() == source


def test_improve_shows_the_cost_first_and_installs_only_what_ships(start, support, evalkit, server):
    client, installed = start(), evalkit.folder / "instructions/support.txt"

    write_draft(client, "Answer.")
    plan = act(client, "/improve")
    assert "Model calls" in words(plan) and server.requests == []
    write_draft(client, "Answer briefly.")
    assert "see the cost again" in client.post(f"{plan.url.path}/start").text
    held = act(client, act(client, "/improve").url.path + "/start")
    assert "Only a text that the gate says to ship" in words(held)
    [run] = evalkit.folder.glob("runs/*-gate-*")
    act(client, f"/runs/{run.name}/install")
    assert "Not installed" in words(client.get(held.url)) and not installed.exists()

    plan = act(client, "/improve", loop="gepa", budget=40, advice="Keep it short.")
    shipped = act(client, f"{plan.url.path}/start")
    assert client.post(f"{plan.url.path}/start").status_code == 409
    assert "Candidate 1" in words(shipped)
    assert any("Keep it short." in json.dumps(request.body) for request in server.requests)
    act(client, find(shipped, 'data-post="(/runs/[^"]*/install)"'))
    assert MEND in installed.read_text()
    act(client, find(client.get(shipped.url), 'data-post="(/runs/[^"]*/rollback)"'))
    assert MEND not in installed.read_text()


def test_labels_reach_calibration_and_survive_a_second_tab_and_a_restart(start, evalkit):
    ran = evalkit("judge=[checker,rating]", "repeats=2")
    client = start()
    tab = page = client.get("/review")
    assert "judges disagree" in words(page)

    for _ in range(16):
        truth = find(page, r'<h3>checker <span class="mark (\w+)')
        answer = mark(client, page, "right" if truth == "passed" else "wrong", "=1+1\n\u2028é")
        page = client.get(answer.json()["address"])
    refused = mark(client, tab, "right")

    assert (refused.status_code, "Another tab" in refused.text) == (409, True)
    page = start().get("/review")
    assert "all labelled" in words(page) and "checker 16 of 16" in words(page)
    listed = client.get(f"{page.url.path}/labels")
    shown = shlex.split(find(listed, "<pre>python -m evalkit (.*?)</pre>"))
    rating = evalkit(*shown, "calibrate.again=0").report["calibration"]["judges"]["rating"]
    agreed = rating["confusion"]["right_passed"] + rating["confusion"]["wrong_failed"]
    assert f"rating {agreed} of 16" in words(page)
    assert f"Kappa {rating['kappa']:.2f} (95%: {rating['interval'][0]:.2f} to" in words(page)

    labels = ran.folder / "labels.jsonl"
    labels.write_text(damaged := labels.read_text() + "{oops\n")
    assert "line 17" in mark(client, tab, "wrong").text
    assert labels.read_text() == damaged


def test_a_label_is_human_feedback_in_mlflow_and_a_new_one_replaces_it(start, evalkit, monkeypatch):
    ran = evalkit("cases=p1", mlflow=True)
    client = start(mlflow=True)
    with monkeypatch.context() as outage:
        outage.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{ran.folder / 'run.json'}/broken.db")
        mark(client, client.get("/review"), "wrong")
        client.workbench.feedback.wait()
        assert "did not take them" in words(page := client.get("/review"))
        assert "you marked it wrong" in words(page)
        client.workbench.feedback.wait()

    def read_feedback(label):
        mark(client, client.get(f"/review/{ran.folder.name}?at=1"), label, f"It is {label}.")
        client.workbench.feedback.wait()
        [traces] = json.loads((ran.folder / "mlflow.json").read_text())["traces"].values()
        given = ran.mlflow().get_trace(traces["p1#0"]).info.assessments
        return [(e.value, e.rationale) for e in given if e.source.source_type == "HUMAN"]

    assert read_feedback("right") == [(True, "It is right.")]
    assert read_feedback("wrong") == [(False, "It is wrong.")]
    assert "as human feedback" in words(client.get("/review"))
    assert read_feedback("") == []
    assert ran.report["mlflow"]["run_id"] in client.get("/runs").text


def test_runs_are_listed_opened_and_compared_beside_a_damaged_one(start, evalkit):
    draft, careful = evalkit("world=dinner").folder, evalkit("instruction=careful").folder
    (evalkit.folder / "runs/damaged").mkdir()
    (evalkit.folder / "runs/damaged/run.json").write_text("{")
    client = start()

    listed = words(client.get("/runs"))
    assert "12% pass" in listed and "damaged/run.json" in listed
    assert "1 passed" in words(client.get(f"/runs/{draft.name}/report.html"))
    compared = words(client.get(f"/compare?run={careful.name}&run={draft.name}"))
    assert "dinner checker careful against dinner checker" in compared and "Simulated" in compared
    swapped = client.get(f"/compare?run={careful.name}&run={draft.name}&swap=True")
    assert "dinner checker against dinner checker careful" in words(swapped)
    assert "Tick two runs" in client.get(f"/compare?run={draft.name}").text


def test_commands_keep_the_projects_loop_and_leave_its_reports_and_its_gate_alone(
    start, support, evalkit, commands
):
    with (evalkit.folder / "evalkit.yaml").open("a") as project:
        project.write("loop: {kind: gepa, budget: 33}\n")
        project.write("report: {json: ci.json, junit: ci.xml}\n")
    (evalkit.folder / "more/experiment").mkdir(parents=True)
    (evalkit.folder / "more/experiment/mine.yaml").write_text("# @package _global_\nseed: 7\n")
    typed = ("experiment=mine", "limits.calls=500", "install.force=true")
    client = start(*typed, config_dir=evalkit.folder / "more")

    assert 'value="33"' in client.get("/improve").text
    assert client.post("/improve", json={"loop": "workflow"}).status_code == 400
    assert "Model calls" in words(act(client, "/improve", loop="gepa"))
    act(client, "/try", case=find(client.get("/try"), '<option value="(.*?)"'))
    [run] = evalkit.folder.glob("runs/*/run.json")
    act(client, f"/runs/{run.parent.name}/install")

    config = json.loads(run.read_text())["config"]
    assert (config["seed"], config["limits"]["calls"], config["loop"]) == (7, 500, None)
    assert not [each for each in commands[0] if each.startswith("loop")]
    assert "Not installed" in words(client.get(f"/runs/{run.parent.name}/report.html"))
    assert not [*evalkit.folder.glob("ci.*"), *evalkit.folder.glob("instructions/*.txt")]
