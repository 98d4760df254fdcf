"""Drafts for what an exam left uncovered, from the records behind the tools."""

import json
import re

import pytest

from evalkit.evalsets import read_cases
from support import library
from support.own import source, write
from support.tools import TOOLS, flat, marks


def draft(user, tool, goal=None, **args):
    calls = [{"name": tool, "args": args}]
    return json.dumps({"user": user, "goal": goal, "calls": calls, "should": "It helps."})


@pytest.mark.parametrize("out", ["drafts.csv", "drafts.evalset.json"])
def test_goals_for_the_librarys_gaps_are_tried_on_its_database(evalkit, server, monkeypatch, out):
    monkeypatch.chdir(folder := library.copy_to(evalkit.folder))
    server.brain = library.play()
    evalkit("cases=[renew,hold]")
    replies = {
        "find_books": draft("Renew Kim", "renew_loan", "Get it renewed.", card=105, title="Kim")
        + draft("Anything by Stoker?", "find_books", "Learn the titles.", author="Stoker"),
        "cancel_hold": draft("Drop it", "cancel_hold", "Cancel it.", card=101, title="Ulysses")
        + draft("Drop it", "cancel_hold", "Cancel Ulysses.", card=103, title="Ulysses"),
    }
    server.brain = lambda request: replies[re.search(r"must call (\w+)", request.text)[1]]

    ran = evalkit("task=generate", "run=last", "generate.count=2", f"generate.out={out}")

    assert ran.code == 0, ran.out
    made = ran.report["generate"]
    assert made["kinds"] == {"tool-find_books": 1, "tool-cancel_hold": 1}
    assert (made["dropped"]["off_target"], made["dropped"]["cannot_work"]) == (1, 1)
    assert "No such hold." in flat(ran.out)
    asked = server.requests[-1]
    assert "Persuasion" in asked.text and len(asked.system + asked.text) < 5000
    _, cancel = read_cases(folder / out)
    assert (cancel.opening, cancel.calls[0].args) == ("Drop it", {"card": 103, "title": "Ulysses"})
    assert "card is 103" in cancel.goal and "model-written" in cancel.tags
    assert evalkit("task=verify", f"world.path={out}").code == 0
    assert not (folder / "library.db").exists()


@pytest.fixture
def generate(evalkit, server):
    def run(files, reply, *keys):
        agent = source(TOOLS + "root_agent = llm('root', tools=[find, refund])")
        write(evalkit.folder, {"bot/agent.py": agent} | files)
        server.brain = reply
        return evalkit("task=generate", "agent.path=bot", "generate.count=1", *keys)

    return run


def test_a_dry_run_gives_the_cost_and_drafts_nothing(evalkit, server, generate):
    ran = generate({}, lambda _: "", "dry_run=true", "generate.count=10")

    low, high = ran.report["plan"]["cost"]
    assert (ran.code, ran.report["plan"]["model_calls"]) == (0, [3, 9]) and 0 < low < high
    assert not server.requests and not (evalkit.folder / "drafts.csv").exists()


def test_records_are_bounded_and_personal_data_stays_here(evalkit, server, generate):
    backend = """
class Shop:
    def snapshot(self):
        return {"users": {f"ann{n}@corp.io": {"password": "hunter2"} for n in range(5000)}}
    def find(self, order):
        return self.snapshot()["users"][order]
"""

    def reply(request):
        address = re.search(r"[\w.-]+@[\w.-]+", request.text)[0]
        return draft(f"I am {address}", "find", order=address)

    ran = generate({"backend.py": backend}, reply, "tools.backend=backend.py:Shop")

    assert ran.code == 0, ran.out
    [asked] = server.requests
    assert len(asked.text) < 5000 and not re.search("corp.io|hunter2", asked.text)
    assert read_cases(evalkit.folder / "drafts.csv")[0].opening == "I am ann0@corp.io"


def test_a_draft_must_fit_a_stub(evalkit, server, generate):
    stubs = {"stubs.yaml": "find: {when: {order: A17}, returns: late}"}
    reply = draft("Where is Z9?", "find", order="Z9") + draft("Where is A17?", "find", order="A17")

    ran = generate(stubs, lambda request: reply, "tools.stubs=stubs.yaml")

    assert "A17" in server.requests[0].text
    assert ran.report["generate"]["faults"] == ['find(order="Z9") fits no stub.']
    assert read_cases(evalkit.folder / "drafts.csv")[0].opening == "Where is A17?"


def test_a_drafts_arguments_have_the_types_that_the_tool_declares(evalkit, generate):
    pay = "def pay(order: str, cents: int | None = None): ...\n"
    files = {"bot/agent.py": source(pay + "root_agent = llm('root', tools=[pay])")}
    reply = draft("Pay lots for A", "pay", order="A", cents="lots")
    reply += draft("Send 500 cents for order 17", "pay", order=17, cents="500")

    ran = generate(files, lambda request: reply)

    [fault] = ran.report["generate"]["faults"]
    assert fault == 'pay(order="A", cents="lots") needs cents to be of type integer.'
    [kept] = read_cases(evalkit.folder / "drafts.csv")
    assert kept.expected_calls[0].args == {"order": "17", "cents": 500}


def test_no_real_tool_is_given_a_models_arguments_unasked(evalkit, generate):
    files = {"backend.py": "class Shop:\n    __enter__ = __exit__ = snapshot = lambda *_: {}\n"}
    keys = ("tools.backend=backend.py:Shop", "tools.live=all")

    ran = generate(files, lambda request: draft("Refund A", "refund", order="A"), *keys)

    assert (ran.code, marks(evalkit)) == (0, [])
    assert "The calls of refund were not tried" in flat(ran.out)
