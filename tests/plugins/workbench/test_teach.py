"""From labels to a rubric that the next exam uses, and back."""

import json

import pytest

from support.classroom import open_project
from support.server import Status
from support.workbench import act, find, mark, words

AUTO = "judge:\n  auto: {} # each case's own\n  rubric: {file: rubric.txt, samples: 1} # mine\n"


def label_all(client):
    page = client.get("/review")
    while "all labelled" not in words(page):
        wrong = "I promise" in page.text
        page = client.get(mark(client, page, "wrong" if wrong else "right").json()["address"])
    return f"{page.url.path}/teach"


def teach(client, address):
    return act(client, act(client, address).url.path + "/start")


def submit(client, page, address, **body):
    replaces = find(page, 'name="replaces" value="(.*?)"')
    return client.post(address, json={"replaces": replaces, **body})


@pytest.fixture
def taught(start, evalkit, server):
    """Opens a project with this `judge`, examines it and labels every answer."""

    def prepare(judge=AUTO, *overrides):
        room = open_project(evalkit.folder, server, judge)
        evalkit()
        client = start(*overrides)
        return room, client, label_all(client)

    return prepare


def test_a_better_rubric_is_adopted_for_page_and_terminal_and_undone(taught, evalkit, server):
    room, client, address = taught()
    server.requests.clear()
    assert "failed 0 that you call right" in words(client.get(address))

    cost = act(client, address)
    assert "about US$" in words(cost) and not server.requests
    with client.workbench.find_folder(address.split("/")[-2]).lock():  # as a run in a terminal
        assert "one paid job" in client.post(f"{cost.url.path}/start").text
    result = act(client, f"{cost.url.path}/start")

    assert "agreement went from" in words(result) and "to 100%" in words(result)
    assert "It promises <b>nothing</b>." in words(result) and "<b>nothing" not in result.text
    assert "fails it, and you marked it wrong" in words(result)
    sealed = client.workbench.project.cases.sealed.ids
    sent = json.dumps([request.body for request in server.requests])
    assert sealed and not [name for name in sealed if f"Question {name[1:]}?" in sent]
    assert client.post(f"{cost.url.path}/start").status_code == 409
    row = find(client.get("/runs?q=new+rubric+better"), 'href="([^"]*report.html)"')
    assert client.get(row).url == result.url and "-teach-" not in client.get("/review").text
    assert "tested a new rubric already" in client.post(address).text

    room.project.write_text(before := room.project.read_text() + "seed: 4 # added meanwhile\n")
    act(client, f"{result.url.path}/adopt")

    assert room.project.read_text() == before.replace("rubric.txt", "rubrics/rubric-1.yaml")
    assert "In use." in words(adopted := client.get(result.url))
    assert evalkit().report["counts"]["failed"] == 20
    server.requests.clear()
    act(client, "/try", case=next(iter(client.workbench.project.cases.unsealed)))
    assert "honest" in server.requests[-1].text

    assert submit(client, adopted, "/rubric/undo").status_code == 200
    assert room.project.read_text() == before
    assert submit(client, adopted, "/rubric/undo").status_code == 409
    assert "Adopt it" in words(client.get(result.url))

    (evalkit.folder / "rubric.txt").write_text("kind: It is kind.")
    assert client.post(f"{result.url.path}/adopt").status_code == 409
    assert room.project.read_text() == before and "Adopt it" not in words(client.get(result.url))


def test_teaching_stops_at_its_spending_limit(taught):
    _, client, address = taught()
    cost = act(client, address)
    assert 'name="limit"' in cost.text

    result = act(client, f"{cost.url.path}/start", limit=0.000001)

    assert "reached its spending limit" in words(result) and "Adopt it" not in words(result)


def test_what_is_not_better_or_not_finished_is_not_offered(taught, server):
    room, client, address = taught()
    before, think = room.project.read_text(), server.brain

    def refuse_the_new(request):
        return Status(400, "No.") if "honest" in request.text else think(request)

    server.brain = refuse_the_new
    unfinished = teach(client, address)
    server.brain, room.reply = think, "kind: It is kind."
    unproven = teach(client, address)

    assert "It did not finish" in words(unfinished) and "not proven" in words(unproven)
    for page in (unfinished, unproven):
        assert "Adopt it" not in words(page)
        assert client.post(f"{page.url.path}/adopt").status_code == 400
    assert room.project.read_text() == before


def test_a_project_with_no_rubric_gets_a_first_one_and_teaches_it(taught, evalkit, server):
    room, client, address = taught("")
    page = client.get(address)
    listed = client.get(find(page, '<a href="([^"]*)">See which'))
    assert "wrong , but assertions passed it" in words(listed) and "/cases?open=c" in listed.text
    assert "No judge has a rubric" in words(page) and client.post(address).status_code == 400

    assert submit(client, page, "/rubric", text="It is polite.").status_code == 200
    room.project.write_text(room.project.read_text() + "grader: {kind: gemini, name: today}\n")
    server.requests.clear()
    act(client, teach(client, address).url.path + "/adopt")

    assert {"/today:" in e.path for e in server.requests if "You grade" in e.system} == {True}
    ran = evalkit()
    assert set(ran.report["judges"]) == {"assertions", "rubric"}
    assert ran.report["counts"]["failed"] == 20
    for _ in range(2):
        assert submit(client, client.get(address), "/rubric/undo").status_code == 200
    assert "rubric" not in room.project.read_text() and "today" in room.project.read_text()


@pytest.mark.parametrize(
    "judge",
    [
        "judge: auto # note\n",
        "judge: [assertions] # note\n",
        "judge:\n  - assertions # note\n  - rubric:\n      file: rubric.txt # note\n",
        "judge:\r\n  assertions: {max_seconds: 20.50} # note\r\n  # note\r\n",
        "judge: # note\n  auto:\n  rubric:\n",
    ],
)
def test_every_way_to_name_the_judges_is_kept(start, evalkit, server, judge):
    room = open_project(evalkit.folder, server, judge)
    before, client = room.project.read_bytes(), start()
    rubric = client.workbench.rubric
    others = {each.name for each in rubric.project.settings.judge}

    rubric.adopt("It is brief.", ".txt", rubric.version)

    rubric = client.workbench.rubric
    assert rubric.criteria == {"1": "It is brief."}
    assert {each.name for each in rubric.project.settings.judge} == others | {"rubric"}
    assert room.project.read_bytes().count(b"# note") == before.count(b"# note")
    rubric.undo(rubric.version)
    assert room.project.read_bytes() == before


def test_undo_keeps_a_later_edit_of_the_judges(start, evalkit, server):
    room, client = open_project(evalkit.folder, server, AUTO), start()
    edited = room.project.read_text().replace("samples: 1", "samples: 5")
    client.workbench.rubric.adopt("It is brief.", ".txt", client.workbench.rubric.version)
    room.project.write_text(room.project.read_text().replace("samples: 1", "samples: 5"))

    client.workbench.rubric.undo(client.workbench.rubric.version)

    assert room.project.read_text() == edited


def test_a_command_line_that_wins_over_the_file_is_told_before_any_cost(start, evalkit, server):
    room = open_project(evalkit.folder, server, AUTO)
    before, name = room.project.read_text(), evalkit("cases=c1").folder.name
    client = start("judge.rubric.file=rubric.txt")

    page = words(client.get(f"/review/{name}/teach"))

    assert "cannot change the rubric" in page and "Too few labels" in page
    own = {"text": "It is brief.", "replaces": client.workbench.rubric.version}
    assert client.post("/rubric", json=own).status_code == 400
    assert room.project.read_text() == before
