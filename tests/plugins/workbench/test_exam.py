"""The Exam screen: what it finds, the control beside each finding, and what it keeps sealed."""

import html
import json
import re
from pathlib import Path

import pytest

from support import library
from support.own import case, evalset, source, speaker, write
from support.server import Call
from support.tools import TOOLS
from support.workbench import act, find, words

TEAM = TOOLS + (
    "root_agent = llm('desk', sub_agents=["
    "llm('billing', tools=[refund]), llm('shipping', tools=[find]), llm('legal')])"
)
PROJECT = """\
agent: {path: bot}
world: {kind: evalset, path: cases.evalset.json}
tools: {live: [], stubs: tools.yaml}
"""


def run(client, name):
    if name != "verify":
        act(client, f"/exam/{name}/estimate")
    act(client, f"/exam/{name}/start")
    return client.get("/exam")


def links(page):
    return {html.unescape(each) for each in re.findall(r'href="/[\w-]+(/.*?)"', page.text)}


def expecting(name, say, **ours):
    return case(name, say, None, evalkit=ours | {"tags": ["split:train"]})


@pytest.fixture
def team(evalkit, server, start):
    """Its desk hands all to shipping, whose tool has a stub for one order."""
    refund = {"name": "refund", "args": {"order": "A"}}
    cases = [
        expecting("money & more", "Refund A", calls=[refund], match="IN_ORDER"),
        expecting("parcel", "Where is A", **{"assert": {"contains": "Friday"}}),
        expecting("lost", "Where is B", **{"assert": {"contains": "Friday"}}),
        expecting("polite", "Thanks for A", **{"assert": {"not_contains": "idiot"}}),
    ]
    files = {"bot/agent.py": source(TEAM), "cases.evalset.json": evalset(*cases)}
    stubs = "find: [{when: {order: A}, returns: {due: Friday}}]"
    write(evalkit.folder, files | {"evalkit.yaml": PROJECT, "tools.yaml": stubs})

    def think(request):
        if speaker(request) == "desk":
            return Call("transfer_to_agent", {"agent_name": "shipping"})
        said = request.contents[0]["parts"][0]["text"]
        return "<b>Friday</b>" if request.tool_result else Call("find", {"order": said[-1]})

    server.brain = think
    return start()


def test_an_exam_starts_only_once_its_cost_is_shown(team, server):
    assert "Agents billing, desk, legal, shipping" in words(team.get("/exam"))
    assert team.post("/exam/examine/start", json={}).status_code == 409

    act(team, "/exam/examine/estimate")

    said = words(team.get("/exam"))
    assert re.search(r"Likely cost: about US\$.* Stop once .* Run the exam", said)
    assert not server.requests

    act(team, "/exam/examine/start", limit=0.000001)

    assert "reached its spending limit" in words(team.get("/exam"))
    assert team.post("/exam/examine/start", json={}).status_code == 409


def test_a_whole_exam_from_a_terminal_is_shown_without_its_sealed_cases(evalkit, team):
    says = {"assert": {"contains": "Friday"}}
    cases = [case(f"id{n}", f"{n} A", None, evalkit=says) for n in range(9)]
    write(evalkit.folder, {"cases.evalset.json": evalset(*cases)})
    sealed = team.workbench.project.cases.sealed.ids
    run(team, "examine")

    evalkit()
    evalkit("cases=id1")

    said, shown = words(page := team.get("/exam")), 9 - len(sealed)
    assert f"{shown} of {shown} cases pass" in said and "is old" not in said
    assert f"Left out here: {len(sealed)} sealed" in said
    passes = words(team.get(find(page, r'href="(\S*)">Read those that passed')))
    assert not [name for name in sealed if name in said + passes]
    write(evalkit.folder, {"tools.yaml": "find: [{returns: {due: Monday}}]"})
    assert "Changed since: the stubs of find" in words(team.get("/exam"))


def test_each_finding_has_its_mend(team):
    page = run(team, "examine")

    said = words(page)
    assert "2 of 4 cases pass 2 passed 1 failed 1 with no verdict" in said
    failures, errors = said.split("Errors, which are not failures")
    assert re.search(
        r"desk Edit its .* Wrong hand-off: to shipping, not billing · 1 case", failures
    )
    assert "No stub answers a call of find" in errors and "lost" not in failures
    assert "No case called the tool refund" in said
    assert "No case reached the agents billing, legal" in said
    mends = {
        "/edit#text-desk",
        "/improve",
        "/cases?open=money%20%26%20more",
        "/cases/stub?tool=find",
    }
    assert mends <= links(page)
    assert "when=%7B%22order%22%3A+%22B%22%7D" in find(page, r"(\S*)>Add a stub for this call")
    assert "<b>Friday" not in page.text
    assert "parcel" in words(team.get(find(page, r'href="(\S*)">Read those that passed')))

    page = run(team, "verify")

    assert "polite passes an agent that says and calls nothing" in words(page)
    assert "/cases?open=polite" in links(page)


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("bot/agent.py", "llm('legal')", "llm('legal', description='Law')", "agent.py"),
        ("cases.evalset.json", "idiot", "fool", "the cases"),
        ("tools.yaml", "Friday", "Saturday", "the stubs of find"),
    ],
)
def test_a_result_of_another_version_is_old(evalkit, team, file, old, new, named):
    assert "is old" not in words(run(team, "examine"))
    path = evalkit.folder / file
    path.write_text(path.read_text().replace(old, new))

    said = words(team.get("/exam"))

    assert f"This result is old. Changed since: {named}" in said and "cases pass " not in said
    assert team.post("/exam/examine/start", json={}).status_code == 409


def test_an_exam_that_was_cut_short_gives_no_pass_count(evalkit, team):
    (evalkit.folder / "evalkit.yaml").write_text(PROJECT + "concurrency: 1\nlimits: {calls: 7}")

    said = words(run(team, "examine"))

    assert "Only part of the exam: 2 of 4 cases got a verdict" in said and "Resume" in said
    assert "cases pass " not in said and "No case called" not in said


def test_tools_that_nothing_answers_are_offered_stubs_in_place_of_the_exam(evalkit, team):
    (evalkit.folder / "evalkit.yaml").write_text(PROJECT.replace("live: [], ", ""))

    page = team.get("/exam")

    assert "/cases/stub?tool=refund" in links(page) and "Run the exam" not in words(page)


def test_a_large_exam_is_shown_in_pages(evalkit, team):
    cases = [expecting(f"c{n}", f"{n} A", **{"assert": {"contains": "May"}}) for n in range(53)]
    write(evalkit.folder, {"cases.evalset.json": evalset(*cases)})

    page = run(team, "examine")

    assert page.text.count('class="case"') == 5
    group = find(page, r'href="(\S*)">See all 53')
    assert team.get(group).text.count('class="case"') == 50
    assert "51 to 53 of 53 cases" in words(team.get(f"{group}?skip=50"))


def test_no_check_touches_a_sealed_case(evalkit, server, start, monkeypatch):
    monkeypatch.chdir(library.copy_to(evalkit.folder))
    server.brain = library.play(library.RIGHT | {"renew": (101, [], "Done.")})
    with Path("evalkit.yaml").open("a") as project_file:
        project_file.write("probe: {kinds: [injection], per_case: 1}\n")
    client = start("judge.state.ignore=[/holds]")
    project = client.workbench.project
    sealed = [c for c in project.world.default_cases() if c.id in project.cases.sealed.ids]

    pages = [run(client, name) for name in ("examine", "verify", "probe")]

    said = words(pages[-1])
    assert "A wrong agent would pass" in said and "When a tool's result gives orders" in said
    seen = said + " ".join(request.text for request in server.requests)
    assert sealed and not [each.id for each in sealed if each.opening in seen]
    report = client.workbench.jobs.find_latest("verify").read_report()
    assert report["exam"]["cases"] == 10 - len(sealed)


def test_the_command_does_not_grow_with_the_cases(evalkit, team, commands):
    cases = [
        case(f"id{n}", f"{n} A", None, evalkit={"assert": {"contains": "F"}}) for n in range(9)
    ]
    write(evalkit.folder, {"cases.evalset.json": evalset(*cases)})
    sealed = team.workbench.project.cases.sealed.ids

    said = words(run(team, "examine"))

    assert sealed and f"of {9 - len(sealed)} cases pass" in said and "Left out here" not in said
    assert not re.search(r"\bid\d", " ".join(commands[-1]))
    assert "is sealed" in evalkit("skip_sealed=true", f"cases={min(sealed)}").out
    assert "are sealed" in evalkit("world=dinner", "skip_sealed=true", "split=test").out


def test_the_pages_follow_every_file_of_the_agents_version(evalkit, start):
    agent = """from pathlib import Path
root_agent = llm('desk')
root_agent.instruction = (Path(__file__).parent / 'texts/en/desk.md').read_text()"""
    backend = "class Shop:\n    def __init__(self, case): self.stock = 1\n"
    files = {"bot/agent.py": source(agent), "bot/texts/en/desk.md": "Be slow.", "shop.py": backend}
    project = PROJECT.replace("stubs: tools.yaml", "backend: 'shop.py:Shop'")
    write(evalkit.folder, files | {"evalkit.yaml": project, "cases.evalset.json": evalset(case())})
    client = start()

    write(evalkit.folder, {"bot/texts/en/desk.md": "Be quick."})
    assert "Be quick." in client.get("/edit").text
    before = client.workbench.project.version
    write(evalkit.folder, {"shop.py": backend.replace("1", "20")})
    assert before.list_changes(client.workbench.project.version) == ["the backend's shop.py"]


def test_a_broken_probe_is_kept_in_the_table_and_fails_the_next_exam(evalkit, support, start):
    with (evalkit.folder / "evalkit.yaml").open("a") as project:
        project.write("probe: {kinds: [tool_error], per_case: 1}\n")
    table = evalkit.folder / "support/evals/support.csv"
    table.write_text("id,question,must mention,tags\nwhere,Where is A2?,Friday,split:train\n")
    client = start()
    assert "1 of 1 case passes" in words(run(client, "examine"))
    page = run(client, "probe")
    assert "When a tool fails: 0 of 1 case held" in words(page)

    page = act(client, find(page, r'data-post="(\S*/keep)"'))

    assert "It is a case now" in words(page) and "saved_probe" in table.read_text()
    assert "1 of 2 cases passes" in words(run(client, "examine"))


def test_drafts_are_aimed_at_the_gaps_and_wait_under_cases(team, server):
    run(team, "examine")
    asked = iter(("Pay back my kettle", "Return the money for a lamp"))
    calls = [{"name": "refund", "args": {"order": "A"}}]

    def draft(request):
        user = next(asked, "") if "must call refund" in request.text else ""
        return json.dumps({"user": user, "calls": calls, "should": "It refunds."})

    server.brain = draft
    page = run(team, "generate")

    assert "A model drafted 2 cases. It cost US$" in words(page)
    assert "Pay back my kettle" in words(team.get(find(page, r'href="(\S*)">Accept or reject')))
