"""The page and the terminal share the user's own files of cases and stubs."""

import json

import openpyxl
import pytest

from evalkit import Case, Turn
from evalkit.config import compose
from evalkit.core.probe import Probe
from evalkit.evalsets import read_evalset, to_evalset
from evalkit.job.selection import build_world
from support import library
from support.workbench import act, find, words

TABLE = "support/evals/support.csv"


def read_splits(*overrides):
    located = build_world(compose.load(list(overrides))).locate_cases()
    return {name: split for name, (_, split) in located.items()}


def pick(split):
    return next(n for n, each in read_splits().items() if each == split and n.startswith("compl"))


def press(client, page, action, **body):
    """Posts the form whose address has this in it."""
    return client.post(find(page, f'data-post="(/cases/[^"]*{action}[^"]*)"'), json=body)


def follow(client, answer):
    assert answer.status_code == 200, answer.text
    return client.get(answer.json()["address"].partition("#")[0])


def test_a_saved_conversation_is_in_the_next_exam_with_all_of_it_judged(start, support, evalkit):
    project = evalkit.folder / "evalkit.yaml"
    project.write_text(named := project.read_text() + "judge:\n  assertions: {} # mine\n")
    before, client = read_splits(), start()
    save = act(client, "/try", message="Has A2 left yet?").url.path + "/save"
    assert "right answer" in client.post(save, json={"name": "late"}).text
    assert client.post(save, json={"name": "where", "phrases": "x"}).status_code == 409
    assert read_splits() == before

    page = words(act(client, save, name="late", phrases="Friday", other_calls="refund"))

    assert "Saved as late in support.csv. It joins train" in page and "trajectory joined" in page
    assert project.read_text() == named + "  trajectory: {}\n"
    assert read_splits() == before | {"late": "train"}
    assert evalkit().statuses["late"] == "failed"  # it has the phrase, and lacks the call
    assert "late failed" in words(act(client, "/try", case="late"))


def test_no_name_gets_a_seen_case_sealed_and_no_question_is_saved_twice(start, support, evalkit):
    client, before = start(), read_splits()
    for n in range(5):
        act(client, "/cases/new", name=f"n{n}", contains="x", **{"message-1": f"Question {n}"})
    assert read_splits() == before | {f"n{n}": "train" for n in range(5)}

    asked = {case.id: case.opening for case in read_evalset(evalkit.folder / TABLE)}
    for split, why in [("val", f"{pick('val')}, in val, asks the same"), ("test", "is sealed")]:
        page = act(client, "/try", message=asked[pick(split)].upper())
        refused = client.post(f"{page.url.path}/save", json={"name": "again", "phrases": "x"})
        assert refused.status_code == 409 and why in refused.text
        assert ("Correct the case" in words(page)) == (split == "val")


def test_sealed_cases_are_not_listed_found_opened_or_changed(start, support, evalkit):
    client, sealed = start(), pick("test")
    cases = {case.id: case for case in read_evalset(evalkit.folder / TABLE)}
    (evalkit.folder / "drafts.csv").write_text(
        f"id,prompt,tags\nd,{cases[sealed].opening},model-written\n"
    )
    everything = words(client.get("/cases")) + words(client.get("/cases?view=drafts"))
    assert {n for n, case in cases.items() if case.opening not in everything} == {
        name for name, split in read_splits().items() if split == "test"
    }
    assert "No case fits" in words(client.get("/cases", params={"q": cases[sealed].opening}))
    for name in ("?", sealed):
        assert client.get("/cases", params={"open": name}).status_code == 404
        assert client.post(f"/cases/delete?case={name}&version=1").status_code == 404


def test_a_correction_yields_to_an_edit_of_that_case_and_keeps_any_other(start, support, evalkit):
    client, table, name = start(), evalkit.folder / TABLE, pick("val")
    page = client.get(f"/cases?open={name}")
    table.write_text(edited := table.read_text() + "# a note\n")
    assert "Corrected" in words(follow(client, press(client, page, "correct", contains="=1+1")))
    [row] = set(table.read_text().splitlines()) - set(edited.splitlines())
    assert row.startswith(f"{name},") and '," =1+1",' in row and "# a note" in table.read_text()

    stale = press(client, page, "correct", contains="other")
    assert stale.status_code == 409 and "What you typed is kept" in stale.text
    page = client.get(f"/cases?open={name}")
    assert "Patterns that it must match" in press(client, page, "correct", regex="(").text
    assert "no field 'x'" in press(client, page, "correct", x="1").text
    assert row in table.read_text()


def test_correcting_and_deleting_move_no_case_and_a_deletion_can_be_undone(start, support, evalkit):
    table = evalkit.folder / TABLE
    # Copies follow the first of them, and a row with no id is dealt by its words.
    rows = [f"{n}-{copy},Copy {n},,x,,no" for n in range(4) for copy in "ab"]
    table.write_text(table.read_text() + "\n".join([*rows, *(f",Bare {n},,x,,no" for n in "abcd")]))
    client, before = start(), read_splits()
    seen = [name for name, split in before.items() if split != "test"]
    for name in (name for name in seen if name.startswith("bare")):
        page = client.get(f"/cases?open={name}")
        follow(client, press(client, page, "correct", **{"message-1": f"Other than {name}"}))
    assert read_splits() == before

    gone = [name for name in seen if name.endswith("-a")]
    pages = [follow(client, press(client, client.get(f"/cases?open={n}"), "delete")) for n in gone]
    assert read_splits() == {name: split for name, split in before.items() if name not in gone}
    assert "split:" in table.read_text()
    for page in pages:
        assert "is back" in words(follow(client, press(client, page, "undo")))
    assert read_splits() == before


def test_a_search_is_paged_and_all_that_it_finds_can_be_tagged(start, support, evalkit):
    with (evalkit.folder / TABLE).open("a") as table:
        table.writelines(f"m{n},Parcel {n} is {'lost' * (n % 2)},,x,,no\n" for n in range(300))
    client = start()
    lost = {n for n, s in read_splits().items() if n[0] == "m" and int(n[1:]) % 2 and s != "test"}
    page = client.get("/cases?q=LOST+parcel&page=2")
    assert f"{len(lost)} cases, page 2 of" in words(page)

    shown = find(page, 'name="shown" value="(.*?)"')
    assert client.post("/cases/tag", json={"tags": "gone", "shown": shown}).status_code == 409
    act(client, "/cases/tag", q="lost parcel", tags="gone", shown=shown)
    assert {c.id for c in read_evalset(evalkit.folder / TABLE) if "gone" in c.tags} == lost


def test_a_goal_is_corrected_in_its_own_cells_and_played(start, evalkit, server, monkeypatch):
    monkeypatch.chdir(folder := library.copy_to(evalkit.folder))
    server.brain, table = library.play(), folder / "evals/goals.csv"
    client, before = start(), table.read_text()
    name = next(n for n, split in read_splits().items() if split != "test" and n != "fine")
    tried = words(act(client, "/try", case=name))
    assert f"{name} passed" in tried and library.ASKING in tried and "Correct the case" in tried

    page = client.get(f"/cases?open={name}")
    follow(client, press(client, page, "correct", persona="You are curt.", calls="", changes="{}"))

    [row] = set(table.read_text().splitlines()) - set(before.splitlines())
    assert ",You are curt.,,{}," in row
    assert f"{name} failed" in words(act(client, "/try", case=name))


def test_drafts_are_accepted_or_rejected_and_old_saved_cases_are_offered(start, support, evalkit):
    drafts, old = evalkit.folder / "drafts.csv", evalkit.folder / "workbench/saved.evalset.json"
    drafts.write_text(
        "id,prompt,rubric,tags,written_by\nd1,Hi,Greets,model-written,m\nd2,Yo,No,model-written,m\n"
    )
    (evalkit.folder / "other.csv").write_text("prompt\nAnother exam's\n")
    old.parent.mkdir()
    old.write_text(
        json.dumps(to_evalset("s", [Case(id="o", turns=[Turn(user="A", reference="B")])]))
    )
    client = start()
    assert "3 drafted cases" in words(client.get("/cases"))

    def open_draft(name):
        return client.get(find(client.get("/cases?view=drafts"), f'href="([^"]*)">{name}<'))

    follow(client, press(client, open_draft("d1"), "accept", rubrics="Greets warmly"))
    follow(client, press(client, open_draft("o"), "accept"))
    rejected = follow(client, press(client, open_draft("d2"), "reject"))

    assert "No draft is waiting" in words(rejected) and "d2" not in drafts.read_text()
    assert read_splits().items() >= {("d1", "train"), ("o", "train")} and not read_evalset(old)
    assert "Greets warmly" in (evalkit.folder / TABLE).read_text()
    assert "1 drafted case" in words(follow(client, press(client, rejected, "undo")))


def test_a_malformed_file_of_drafts_is_named_with_its_cause(start, support, evalkit):
    files = {
        "ideas.csv": "id,prompt,expected_tool_use,tags\nd1,Hi,[{oops,model-written\n",
        "found.json": '{"eval_cases": [{"harvest": ',
        "drafts-1.csv": "\0\0",
        "report.json": '{"task": "probe"}',
        "binary.csv": "\0\0",
    }
    for name, text in files.items():
        (evalkit.folder / name).write_text(text)
    client = start()

    for address in ("/cases", "/cases?view=drafts"):
        said = words(client.get(address))
        named = [name for name in files if f"drafts in {name} cannot be read" in said]
        assert named == ["ideas.csv", "found.json", "drafts-1.csv"]
        assert "expected_tool_use" in said and "not valid JSON" in said


def test_harvested_cases_and_probes_are_accepted_together(start, support, evalkit):
    original = next(c for c in read_evalset(evalkit.folder / TABLE) if c.id == pick("val"))
    stress = Probe(kind="reword", rewording="typos", of=original.id, question=original.question)
    probe = original.model_copy(update={"id": "p", "probe": stress})
    found = to_evalset("f", [probe, Case(id="h", turns=[Turn(user="A", reference="B")])])
    found["eval_cases"][1]["harvest"] = {"conversation": "h"}
    (evalkit.folder / "found.json").write_text(json.dumps(found))
    client, before = start(), read_splits()
    shown = find(client.get("/cases?view=drafts"), 'name="shown" value="(.*?)"')

    assert "drafted case" not in words(act(client, "/cases/drafts", shown=shown))

    assert read_splits() == before | {"p": "val", "h": "train"}


def test_what_a_table_cannot_hold_is_refused_with_a_way_that_works(start, support, evalkit):
    client, before, table = start(), read_splits(), (evalkit.folder / TABLE).read_bytes()
    first = act(client, "/try", message="Hello there").url.path.rpartition("/")[2]
    save = act(client, "/try", message="It is A2", after=first).url.path + "/save"
    refused = client.post(save, json={"name": "late", "calls": True})
    assert refused.status_code == 415 and "several turns" in refused.text

    assert "support.evalset.json" in words(act(client, save, name="late", calls=True, convert=True))

    assert (evalkit.folder / TABLE).read_bytes() == table
    assert read_splits() == before | {"late": "train"}
    assert evalkit("cases=late").statuses == {"late": "passed"}


def test_a_workbook_is_moved_to_an_evalset_even_if_the_command_line_names_it(start, support):
    book = openpyxl.Workbook()
    for row in [["id", "prompt", "must mention"], *([f"c{n}", f"Ask {n}", "x"] for n in range(9))]:
        book.active.append(row)
    book.save("cases.xlsx")
    client = start("world.path=cases.xlsx")
    page = client.get("/cases")
    assert "is a workbook" in words(page)

    page = words(follow(client, press(client, page, "convert")))

    assert "world.path=" in page and "is a workbook" not in page
    assert read_splits("world.path=cases.evalset.json") == read_splits("world.path=cases.xlsx")


@pytest.mark.parametrize("world", ["dinner", "bank"])
def test_a_bundled_world_keeps_its_own_cases_and_takes_new_ones_in_train(start, evalkit, world):
    client = start(f"world={world}")
    page = client.get(find(client.get("/cases"), r'href="([^"]*\?open=[^"]*)"'))
    assert "cannot be changed" in words(page)
    assert "built into the world" in press(client, page, "correct", tags="x").text

    said = words(act(client, "/cases/new", name="mine", contains="x", **{"message-1": "Hello"}))

    assert "It joins train" in said and "mine" in words(
        start(f"world={world}").get("/cases?q=hello")
    )
    extra = f"world.extra_train=my-{world}.evalset.json"
    assert f"my-{world}.evalset.json" in said and "world.extra_train=" in said
    ran = evalkit(f"world={world}", extra, "judge=assertions", "split=train", "cases=mine")
    assert list(ran.statuses) == ["mine"]


def test_a_missing_stub_is_added_where_it_is_met(start, support, evalkit):
    stubs = evalkit.folder / "support/evals/tools.yaml"
    stubs.write_text(before := stubs.read_text().replace("  - returns: {status: not found}\n", ""))
    client = start()
    page = client.get(find(act(client, "/try", message="And Q7?"), 'href="([^"]*)">Add the stub'))
    body = {
        name: find(page, f'name="{name}" value="(.*?)"') for name in ("tool", "version", "back")
    }
    body["when"] = json.loads(find(page, "name=\"when\".*?data-value='(.*?)'"))
    assert "not valid JSON" in client.post("/cases/stub", json=body | {"result": "{a"}).text

    assert "Try again" in words(act(client, "/cases/stub", **body, result='{"status": "lost"}'))

    added = "  - when: {order_id: Q7}\n    returns: {status: lost}\n"
    assert stubs.read_text() == before.replace("\nrefund:", added + "\nrefund:")
    assert "lost" in words(act(client, "/try", again=body["back"]))
    assert client.post("/cases/stub", json=body | {"result": "x"}).status_code == 409
    assert client.get("/cases/stub?tool=other").status_code == 404
    assert not support.exists()


def test_a_project_with_no_stub_file_gets_one(start, support, evalkit):
    project = evalkit.folder / "evalkit.yaml"
    project.write_text(project.read_text().replace("stubs: support/evals/tools.yaml, ", ""))
    client = start()
    page = client.get(find(client.get("/try"), 'href="([^"]*)">find_order<'))
    version = find(page, 'name="version" value="(.*?)"')
    act(client, "/cases/stub", tool="find_order", version=version, result="Friday")
    assert evalkit("cases=where").statuses == {"where": "passed"}


def test_a_chat_in_adk_web_outlasts_an_edit_of_the_stubs_or_says_why_not(start, support, evalkit):
    client, stubs = start(), evalkit.folder / "support/evals/tools.yaml"
    session = client.post("/apps/support/users/user/sessions", json={}).json()["id"]
    message = {"role": "user", "parts": [{"text": "Where is A2?"}]}
    turn = {"appName": "support", "userId": "user", "sessionId": session, "newMessage": message}
    assert "Friday" in client.post("/run_sse", json=turn).text

    stubs.write_text(stubs.read_text().replace("Friday", "Saturday"))
    assert "Saturday" in client.post("/run_sse", json=turn).text
    stubs.write_text("refund: {returns: 1}")
    assert "find_order has no stub" in client.post("/run_sse", json=turn).text
    stubs.write_text("find_order: {}")
    refused = client.post("/run_sse", json=turn).text
    assert "needs either" in json.loads(refused.removeprefix("data: "))["error"]
