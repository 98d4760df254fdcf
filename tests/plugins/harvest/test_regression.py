from pathlib import Path

from google.adk.agents import LlmAgent
from google.adk.evaluation.eval_set import EvalSet

from evalkit.evalsets import read_cases
from support.analytics import Scripted, record
from support.own import source, write
from support.server import Call

OUT = Path("regression.evalset.json")
JUDGE = ("world=evalset", "judge=assertions", "judge.assertions.not_contains=no idea")
AGENT = source("""
    def find(order: str) -> dict:
        raise AssertionError("the tool ran")

    root_agent = llm("shop", tools=[find])
""")


def find(order: str) -> dict:
    return {"status": f"{order} is late", "email": "ann@shop.test"}


def chat(order, answer="It is late.", session=None):
    script = [("find", {"order": order}), answer]
    agent = LlmAgent(name="shop", model=Scripted(script=script), tools=[find])
    return record(agent, order, session_id=session or order)


def test_a_sample_of_passes_is_kept_and_replays_with_no_tool(evalkit, server, harvest):
    passes = [row for order in "ABCDEF" for row in chat(order)] + chat("A", session="again")
    rows = passes + chat("Z", "No idea.")

    ran = harvest(rows, *JUDGE, "harvest.passing=2")

    assert (ran.tally["regression"]["added"], len(ran.cases)) == (2, 1)
    assert len(EvalSet.model_validate_json(OUT.read_text()).eval_cases) == 2
    assert "ann@shop.test" not in OUT.read_text()
    for [turn] in (case.turns for case in read_cases(OUT)):
        assert (turn.reference, turn.calls[0].args) == ("It is late.", {"order": turn.user})
        assert turn.recorded[0].response["status"] == f"{turn.user} is late"

    again = harvest(rows[::-1], *JUDGE, "harvest.passing=2").tally["regression"]
    assert (again["added"], again["known"]) == (0, 2)
    assert harvest(rows, *JUDGE, "harvest.passing=50").tally["regression"]["added"] == 4
    later = chat("B", session="later")
    assert harvest(later, *JUDGE, "harvest.passing=50").tally["regression"]["added"] == 0

    write(evalkit.folder, {"bot/agent.py": AGENT})
    server.brain = lambda request: (
        "It is late." if request.tool_result else Call("find", {"order": request.text})
    )
    exam = ("world=evalset", f"world.path={OUT}", "agent.path=bot")
    replayed = evalkit(*exam, "tools.recorded=true", "tools.live=[]")

    assert list(replayed.statuses.values()) == ["passed"] * 6


def test_passes_are_kept_only_when_asked_and_never_among_the_failures(harvest):
    rows = chat("A")
    assert harvest(rows, *JUDGE).tally["regression"] is None
    assert not OUT.exists()
    assert (
        harvest(rows, *JUDGE, "harvest.passing=1", "harvest.passing_out=new.evalset.json").code == 2
    )
