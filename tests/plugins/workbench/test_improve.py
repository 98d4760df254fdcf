"""Edit, Improve and installing, without a browser."""

import fcntl
import json
import re

import pytest

from evalkit.store.folder import RunFolder
from support.shop_desk import MEND
from support.workbench import act, examine_draft, find, words, write_draft


def gate_draft(client, text):
    write_draft(client, text)
    return act(client, f"{act(client, '/improve').url.path}/start")


def press(client, page, action):
    """Sends the run's form for this action, and gives the page as it then is."""
    edit = re.search(r'name="edit" value="(.*?)"', page.text)
    body = {"edit": edit[1]} if edit and action == "install" else {}
    act(client, find(page, f'data-post="(/runs/[^"]*/{action})"'), **body)
    return client.get(page.url)


def test_install_shows_its_edit_and_says_installed_only_while_the_agent_has_the_text(
    start, support, evalkit, server
):
    source, client = evalkit.folder / "support/agent.py", start()
    before = source.read_text()

    def is_taught_in_adk_web():
        session = client.post("/apps/support/users/user/sessions", json={}).json()["id"]
        message = {"role": "user", "parts": [{"text": "Hello"}]}
        turn = {"appName": "support", "userId": "user", "sessionId": session, "newMessage": message}
        server.requests.clear()
        client.post("/run_sse", json=turn)
        return MEND in server.requests[-1].system

    assert not is_taught_in_adk_web()
    page = gate_draft(client, f"{client.workbench.project.live['support']} {MEND}")
    assert "support/agent.py" in words(page) and "Installed." not in words(page)
    assert re.search(r"Total cost: US\$[\d.]+, for \d+ model calls", words(page))
    address = find(page, 'data-post="(/runs/[^"]*/install)"')
    assert client.post(address, json={"edit": "another"}).status_code == 409

    act(client, address)  # which agrees to no edit
    page = client.get(page.url)
    assert "Not in use." in words(page) and source.read_text() == before
    assert "Installed." in words(press(client, page, "install"))
    act(client, "/try", message="Where is A2?")
    assert MEND in server.requests[-1].system and is_taught_in_adk_web()

    installed = source.read_text()
    source.write_text(mine := installed.replace("number", "numbers"))
    page = press(client, client.get(page.url), "rollback")
    assert "Not rolled back" in words(page) and "Installed." not in words(page)
    assert "Keep that file" in words(page) and source.read_text() == mine
    source.write_text(installed)
    assert "Rolled back." in words(press(client, page, "rollback"))
    assert source.read_text() == before and not is_taught_in_adk_web()


def test_where_no_edit_is_safe_the_page_says_what_to_do(start, support, evalkit):
    source = evalkit.folder / "support/agent.py"
    source.write_text(f"{source.read_text()}root_agent.instruction = 'help.'.capitalize()\n")
    client = start()

    page = gate_draft(client, f"Help. {MEND}")
    assert "No safe edit" in words(page)
    page = press(client, page, "install")
    assert "Not in use." in words(page) and "instructions/support.txt" in words(page)


def test_a_worlds_agent_is_given_the_winner(start):
    client = start("world=dinner", "judge=checker", "world.generate.test=20")
    world = client.workbench.project.world

    page = press(client, gate_draft(client, world.instructions["careful"]), "install")

    assert "Installed." in words(page)
    assert "p1 passed" in words(act(client, "/try", case="p1"))
    assert "Rolled back." in words(press(client, page, "rollback"))
    assert client.workbench.project.live["host"].strip() == world.instructions["draft"].strip()


def test_one_paid_job_at_a_time_however_it_was_started(start, support, evalkit, commands):
    client, other = start(), start()
    examine_draft(client, "val")
    [run] = evalkit.folder.glob("runs/*-live-*")
    act(client, f"/runs/{run.name}/resume")
    plan = act(other, "/improve", loop="workflow")
    exam = act(other, "/edit/exam", cases="train")
    ways = [
        (f"{plan.url.path}/start", {}),
        (f"{exam.url.path}/start", {}),
        (f"/runs/{run.name}/resume", {}),
    ]
    commands.clear()

    with (client.workbench.jobs.find_latest("resume").path / ".running.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # as its process would
        assert [other.post(path, json=body).status_code for path, body in ways] == [409] * 3
    with RunFolder(run).lock():
        assert "in a terminal" in other.post(ways[0][0], json={}).text

    assert commands == []


def test_edit_shows_the_cost_of_the_exams_that_it_will_run_and_shares_the_limit(
    start, support, server, commands
):
    client = start()

    def plan(**choice):
        page = act(client, "/edit/exam", cases="val", **choice)
        return f"{page.url.path}/start", int(find(page, r"Answers by the agent: (\d+)"))

    _, one_side = plan()
    write_draft(client, "Answer.")
    stale, both_sides = plan()
    write_draft(client, "Answer well.")
    assert (both_sides, server.requests) == (2 * one_side, [])
    assert "see the cost again" in client.post(stale, json={}).text

    address, _ = plan()
    commands.clear()
    assert "Total cost: US$" in words(act(client, address, limit=3))
    assert ["limits.cost=1.500000" in line for line in commands] == [True, True]
    assert "started already" in client.post(address, json={}).text
    assert [plan()[1], plan(again=True)[1]] == [one_side, both_sides]


def test_an_exam_that_reached_its_limit_is_not_old_once_resumed(start, support):
    client = start()
    page = examine_draft(client, "train", limit=0.0001)
    assert "spending limit of US$0.0001" in words(page)

    act(client, find(page, 'data-post="(/runs/.*?/resume)"'))

    said = words(client.get("/edit"))
    assert "This result is old" not in said and "on the training cases" in said


def test_a_cost_does_not_hold_for_other_prices(start, support, evalkit):
    (prices := evalkit.folder / "p.yaml").write_text("m: {price_in: 1, price_out: 1}")
    client = start("prices=p.yaml")
    cost = act(client, "/edit/exam", cases="val")
    prices.write_text("m: {price_in: 10, price_out: 10}")
    assert "see the cost again" in client.post(f"{cost.url.path}/start", json={}).text


def test_choices_survive_going_back_and_a_refusal_names_the_field(start, support):
    client = start()
    tick = {"rewrite": "chosen", "text:support.tools.refund": True, "text:support": False}

    refused = act(client, "/improve", loop="gepa", budget=3, advice="Be <b>warm</b>.", **tick)

    said = find(refused, '(?s)role="alert">(.*?)</div>')
    assert "The most answers to try" in said and not re.search(r"loop\.|metric", said)
    back = start().get("/improve")
    assert json.loads(find(back, "id=\"advice-gepa\"[^>]*data-value='(.*?)'")) == "Be <b>warm</b>."
    assert 'value="3"' in back.text and 'name="text:support.tools.refund" checked' in back.text
    for ticks in ({}, {"text:../x": True}):
        form = {"loop": "gepa", "rewrite": "chosen", **ticks}
        assert "tick one or more" in client.post("/improve", json=form).text


@pytest.mark.parametrize(
    ("choice", "rewritten"),
    [
        ({"rewrite": "chosen", "text:support.tools.refund": True}, {"support.tools.refund"}),
        ({"rewrite": "chosen", "text:support": True}, {"support"}),
        ({"rewrite": "auto"}, {"support", "support.tools.refund"}),
    ],
)
def test_the_chosen_texts_and_the_spending_limit_reach_the_loop(
    start, support, evalkit, choice, rewritten
):
    client = start()
    plan = act(client, "/improve", loop="workflow", **choice)
    assert re.search(r"Likely cost: about US\$\d", words(plan))

    page = act(client, f"{plan.url.path}/start", limit=0.000001)

    assert "reached its spending limit" in words(page)
    [run] = evalkit.folder.glob("runs/*/run.json")
    [start_exam, *_] = RunFolder(run.parent).history().exams.values()
    options = json.loads(run.read_text())["config"]["loop"]
    named = {*start_exam.instructions} if options["agents"] == "auto" else set()
    assert rewritten <= named | {*(options["agents"] or ()), *(options["tools"] or ())}


def test_a_stopped_exam_is_called_stopped_and_keeps_its_choice_of_cases(start, support, evalkit):
    client = start()
    examine_draft(client, "train")
    [results] = evalkit.folder.glob("runs/*/results.jsonl")
    lines = results.read_text().splitlines(keepends=True)
    first = next(n for n, line in enumerate(lines) if '"attempt"' in line)
    end = json.loads(lines[-1]) | {"code": 130, "message": "The run was interrupted."}
    results.write_text("".join([*lines[: first + 2], json.dumps(end), "\n"]))

    page = client.get("/edit")

    assert "Stopped." in words(page) and "Partial:" in words(page) and "%" not in words(page)
    assert 'value="train" selected' in page.text and "on the training cases" in words(page)
    report = client.get(f"/runs/{results.parent.name}/report.html")
    assert "Partial:" in words(report) and 'class="figure"' not in report.text


def test_the_warning_of_a_gamed_judge_comes_before_any_figure(start, evalkit):
    ran = evalkit("experiment=optimize_proxy")

    said = words(start().get(f"/runs/{ran.folder.name}/report.html"))

    assert said.index("gamed") < re.search(r"\d%|fixed \d|\d fixed|Total cost", said).start()
