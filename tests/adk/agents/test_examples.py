"""The example agents, on their own evalsets, with a model that knows the answers."""

import json

import pytest

from evalkit.core.case import SPLITS
from evalkit_worlds.evalset.world import Evalset
from support.command import ROOT
from support.school import is_coaching, marked
from support.server import Call


def knowing(cases):
    """A brain that makes each turn's expected calls and then gives its reference."""
    due = {
        turn.user: iter([*(Call(each.name, each.args) for each in turn.calls), turn.reference])
        for case in cases
        for turn in case.turns
    }

    def think(request):
        said = [part.get("text") for each in request.contents for part in each["parts"]]
        return next(due[next(text for text in reversed(said) if text in due)])

    return think


@pytest.mark.parametrize(("name", "size"), [("shop", 5), ("helpdesk", 32)])
@pytest.mark.oldest_adk
def test_an_example_can_pass_its_evalset(evalkit, server, name, size):
    folder = ROOT / "examples" / name
    server.brain = knowing(Evalset(Evalset.Options(path=folder)).default_cases())
    ran = evalkit("world=evalset", f"world.path={folder}", f"agent.path={folder}", "tools.live=all")
    assert (ran.code, ran.report["counts"]["passed"]) == (0, size), ran.out


def test_the_helpdesk_is_large_enough_to_split():
    world = Evalset(Evalset.Options(path=ROOT / "examples" / "helpdesk"))
    assert min(len(world.cases(split)) for split in SPLITS) >= 6


def test_gepa_rewrites_the_helpdesks_specialists(evalkit, server):
    folder, lesson = ROOT / "examples" / "helpdesk", "Use your tools."
    cases = Evalset(Evalset.Options(path=folder)).default_cases()
    turns = {turn.user: turn for case in cases for turn in case.turns}

    def brain(request):
        if is_coaching(request):
            return marked(f"{json.loads(request.text)['instruction']} {lesson}")
        turn = turns[request.contents[0]["parts"][0]["text"]]
        transfer, work = (Call(each.name, each.args) for each in turn.calls)
        if "front desk" in request.system:
            return transfer
        if lesson not in request.system:
            return "No idea."
        return turn.reference if request.tool_result else work

    server.brain = brain
    own = ("world=evalset", f"world.path={folder}", f"agent.path={folder}", "tools.live=all")
    ran = evalkit(*own, "loop=gepa", "loop.agents=[billing,technical]")

    assert (ran.code, ran.report["gate"]["decision"]) == (0, "ship"), ran.out
    assert {path.name: path.read_text() for path in (ran.folder / "winner").iterdir()} == {
        "billing.txt": f"You answer questions about billing. {lesson}\n",
        "technical.txt": f"You answer technical questions. {lesson}\n",
    }
