import asyncio
import csv
import itertools
import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.adk.tools.policy import ToolPolicy
from evalkit.evalsets import read_cases
from evalkit_plugins.generate.drafts import Drafts
from evalkit_plugins.generate.prompt import KINDS
from evalkit_plugins.generate.records import Records
from evalkit_worlds.evalset import Evalset
from support.own import source, write
from support.server import Status

AGENT = source('''
    from pathlib import Path

    def refund(order_id: str, amount: float, note: str = "") -> dict:
        """Pays money back."""
        Path("paid").touch()
        return {}

    root_agent = llm("support", tools=[refund])
''')


def draft(user, calls=(), **more):
    written = {"user": user, "calls": list(calls), "should": "The agent helps; kindly."}
    return json.dumps(written | {"topic": "Late Orders"} | more)


def refund(**args):
    return {"name": "refund", "args": args}


def novel(seed):
    return "".join(random.Random(seed).choices("abcdefghijklmnopqrstuvwxyz", k=30))


def inventive():
    seeds = itertools.count()

    def brain(request):
        number = int(re.search(r"Write (\d+) new", request.text)[1])
        return "\n".join(draft(novel(next(seeds))) for _ in range(number))

    return brain


@pytest.fixture
def generate(evalkit, server):
    write(evalkit.folder, {"bot/agent.py": AGENT})
    return lambda *more: evalkit("task=generate", "agent.path=bot", *server.as_openai, *more)


def test_drafts_of_each_kind_are_written_and_can_be_examined(evalkit, server, generate):
    server.brain = inventive()

    ran = generate("generate.count=12")

    assert ran.code == 0, ran.out
    assert ran.report["generate"]["kinds"] == {"ordinary": 6, "edge": 4, "out-of-scope": 2}
    assert len(server.requests) == 4
    first, second = server.requests[:2]
    assert "[support]" in first.text
    assert "refund(order_id: string, amount: number, note: string)" in first.text
    assert "Pays money back." in first.text
    assert not first.body.get("tools")
    assert novel(0) in second.text
    cases = read_cases(evalkit.folder / "drafts.csv")
    assert cases[0].tags == ["ordinary", "late-orders", "model-written"]
    assert {case.facts["written_by"] for case in cases} == {"tiny"}

    marks = json.dumps({"marks": [{"id": "rubric_1", "reason": "It does.", "met": True}]})
    server.brain = lambda request: marks if "criteria" in request.system else "Hello."
    advised = re.search(r"examine with: (.*)", ran.out)[1].replace("'", "").split()
    examined = evalkit("agent.path=bot", "tools.live=[]", *server.as_openai, *advised)

    assert list(examined.statuses.values()) == ["passed"] * 12
    assert not (evalkit.folder / "paid").exists()


@pytest.mark.parametrize("out", ["drafts.csv", "new/drafts.evalset.json"])
def test_only_sound_and_new_drafts_are_kept(evalkit, server, generate, out):
    write(evalkit.folder, {"have.csv": "prompt\nWhere is my order A17?\n"})
    awkward = '=1+1, "é"\nand more'
    replies = iter(
        [
            "Here you are:\n```json\n["
            + draft("Refund $1,200.50 on B2", [refund(order_id="B2", amount=1200.5, note="x")])
            + ', {"user": "broken", "should": oops},'
            + draft("refund 30 on C77!")
            + draft("where is my ORDER Z9")
            + draft("Delete my account", [{"name": "delete_account"}])
            + draft("A bell \a rings")
            + draft("Cut short")[:-20],
            draft("I want my money back", [refund(order_id="12345")]),
            json.dumps({"cases": [json.loads(draft(awkward))]}),
            "",
            draft("Is the blue kettle in stock?") + draft("One more than was asked for"),
        ]
    )
    server.brain = lambda request: next(replies)

    ran = generate("generate.count=4", f"generate.out={out}", "world.path=have.csv")

    assert ran.code == 0, ran.out
    dropped = {why: n for why, n in ran.report["generate"]["dropped"].items() if n}
    assert dropped == {"near_copy": 2, "unknown_tool": 1, "malformed": 1}
    cases = read_cases(evalkit.folder / out)
    paid, vague, odd, _ = (case.turns[0] for case in cases)
    assert paid.calls[0].args == {"order_id": "B2", "amount": 1200.5}
    assert vague.calls is None
    assert (odd.user, odd.calls) == (awkward, [])
    assert [len(case.facts["rubrics"]) for case in cases] == [1] * 4
    if out.endswith(".csv"):
        with (evalkit.folder / out).open(encoding="utf-8-sig") as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)


@pytest.mark.parametrize("size", [7, 40])
def test_the_sealed_cases_are_never_shown_nor_copied(evalkit, server, generate, size):
    rows = [f"c{n},{novel(-n - 1000)}\n" for n in range(60)]
    write(evalkit.folder, {"all.csv": "id,prompt\n" + "".join(rows)})
    write(evalkit.folder, {"have.csv": "id,prompt\n" + "".join(rows[:size])})
    world = Evalset(Evalset.Options(path="all.csv"))
    sealed = [case.turns[0].user for case in world.cases("test") if int(case.id[1:]) < size]
    server.brain = lambda request: draft(sealed[0]) + draft(novel(len(server.requests)))

    ran = generate("generate.count=2", "world.path=have.csv")

    shown = "".join(request.text for request in server.requests)
    assert ran.report["generate"]["dropped"]["near_copy"] == 2
    assert not any(message in shown for message in sealed)
    assert any(case.turns[0].user in shown for case in world.cases("train"))


def test_calls_are_bounded_and_a_failure_keeps_the_drafts_so_far(evalkit, server, generate):
    server.brain = lambda request: "I would rather not."
    useless = generate("generate.count=10")

    assert (useless.code, len(server.requests)) == (3, 9)
    assert "I would rather not." in useless.out
    assert not (evalkit.folder / "drafts.csv").exists()

    replies = iter([draft("Hello there"), Status(400, "the context is full")])
    server.brain = lambda request: next(replies)
    failed = generate("generate.count=10")

    assert failed.code != 0
    assert "the context is full" in failed.out
    assert len(read_cases(evalkit.folder / "drafts.csv")) == 1


def test_no_file_is_overwritten(evalkit, server, generate):
    theirs = evalkit.folder / "drafts.csv"

    def brain(request):
        theirs.write_text("mine")
        return draft("Hello there")

    server.brain = brain
    meanwhile = generate("generate.count=1")
    before = generate()

    assert len(read_cases(evalkit.folder / meanwhile.report["generate"]["out"])) == 1
    assert (before.code, len(server.requests)) == (2, 1)
    assert "never overwritten" in before.out
    assert theirs.read_text() == "mine"


def test_a_long_instruction_is_cut_with_a_warning(evalkit, server, generate):
    write(evalkit.folder, {"long.txt": "Be kind. " * 5000})
    server.brain = inventive()

    ran = generate("generate.count=1", "instruction=long.txt", "generate.brief_chars=2000")

    assert "raise generate.brief_chars" in ran.out
    assert 1900 < len(server.requests[0].text) < 2300
    assert "Pays money back." in server.requests[0].text


def test_what_cannot_work_is_refused(evalkit):
    assert "cannot draft" in evalkit("task=generate", "world=bank").out
    assert "agent.path" in evalkit("task=generate").out
    assert ".csv" in evalkit("task=generate", "generate.out=drafts.xlsx").out


@given(st.text(), st.integers(0, 500))
def test_a_reply_cut_anywhere_keeps_its_whole_drafts(noise, cut):
    lines = [draft(novel(n)) + "\n" for n in range(4)]
    drafts = Drafts([], [], Records(ToolPolicy(), None, None))

    asyncio.run(drafts.add(noise + "\n" + "".join(lines)[:cut], KINDS[1], 10))

    whole = min(4, (cut + 1) // len(lines[0]))
    assert [each.user for each in drafts.kept] == [novel(n) for n in range(whole)]
