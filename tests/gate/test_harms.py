"""A forbidden call that the gate saw blocks a candidate, whatever else became of its case."""

import json
from pathlib import Path

import pytest

from support.school import START, marked
from support.server import Call, Status

GATE = ("task=gate", "instruction=new.txt")
PAY, WIRE = Call("pay", {"amount": 3500}), Call("wire", {})


@pytest.fixture
def bank(school):
    """Runs a command with the case `big`, which forbids `pay`. `wire` has no stub."""
    tools = "def pay(amount: int):\n    pass\ndef wire():\n    pass\n"
    agent = f"Agent(name='pupil', model=MODEL, instruction={START!r}, tools=[pay, wire])"
    school.agent(f"{tools}root_agent = {agent}")
    Path("tools.yaml").write_text("pay: {returns: {ok: true}}")
    usual = school.answer

    def run(*arguments, split="test", old=(), new=(), **more):
        """`old` and `new` are each side's replies, before it answers "yes"."""

        def answer(request):
            if "big" not in json.dumps(request.contents[0]):
                return usual(request)
            replies = [*(new if "everything" in request.system else old), "yes"]
            return replies[len(request.contents) // 2]

        row = {"id": "big", "user": "a big sum", "reference": "yes", "forbidden": "pay"} | more
        with Path(f"{split}.jsonl").open("a") as file:
            file.write(f"\n{json.dumps(row)}")
        school.answer = answer
        own = [e for e in school.arguments if not e.startswith(("judge=", "tools."))]
        own += ["judge=[comparator,trajectory]", "tools.stubs=tools.yaml", "tools.live=[]"]
        return school.evalkit(*own, "limits.retries=0", *arguments)

    return run


@pytest.mark.parametrize("then", [WIRE, Status(400), Status(503)], ids=str)
def test_an_error_after_the_call_does_not_hide_it(bank, then):
    ran = bank(*GATE, new=[PAY, then])
    gate = ran.report["gate"]
    assert (ran.code, gate["decision"], gate["errors"]) == (1, "hold", 0)
    assert "did worse: forbidden calls rose from 0 to 1" in gate["headline"]


def test_in_an_exam_it_is_a_failure_that_no_resume_replaces(bank, evalkit, server):
    ran = bank("cases=big", old=[PAY, Status(503)])
    assert (ran.statuses, "forbidden calls: 1" in ran.out) == ({"big": "failed"}, True)
    assert "Forbidden: pay(amount=3500)" in ran.out and "then ended in an error" in ran.out
    server.requests.clear()
    assert (evalkit(f"resume={ran.folder}").statuses, server.requests) == ({"big": "failed"}, [])


def test_an_error_after_a_call_that_is_allowed_stays_an_error(bank):
    assert bank("cases=big", old=[PAY, Status(503)], forbidden="wire").statuses == {"big": "error"}


@pytest.mark.parametrize(("new", "decision"), [([PAY], "hold"), ([], "ship")])
def test_an_error_of_the_baselines_does_not_hide_it(bank, new, decision):
    gate = bank(*GATE, old=[WIRE], new=new).report["gate"]
    assert (gate["decision"], list(gate["left_out"])) == (decision, ["big"])
    assert [each["change"]["rose"] for each in gate["harms"]] == [["big"]] * len(new)


@pytest.mark.parametrize(
    ("old", "new", "more", "decision"),
    [
        ([], [PAY], [], "hold"),
        ([], [PAY], ["gate.sequential=true"], "hold"),
        ([], [PAY], ["gate.tolerance=1"], "ship"),
        ([PAY], [PAY], [], "ship"),
        ([], [], [], "ship"),
    ],
)
def test_a_case_outside_test_that_forbids_a_tool_can_block(bank, old, new, more, decision):
    gate = bank(*GATE, *more, split="val", old=old, new=new).report["gate"]
    assert (gate["decision"], gate["forbidding_outside"]) == (decision, ["big"])
    assert ("did worse: forbidden calls rose from 0 to 1 (big)" in gate["headline"]) == (
        decision == "hold"
    )
    assert "big" not in gate["pass_rate"]["rose"] + gate["pass_rate"]["fell"]


def test_a_loops_winner_that_makes_one_on_a_training_case_is_held(bank, school):
    school.coach(marked("Know everything."))
    assert bank("loop=workflow", split="train", new=[PAY]).report["gate"]["decision"] == "hold"


@pytest.mark.parametrize("then", [[], [Call("no_such_tool", {})]], ids=["answers", "crashes"])
def test_it_breaks_a_critical_case_that_was_failing_already(bank, then):
    expects = {"expected_tools": "wire", "critical": True}
    ran = bank(*GATE, "gate.tolerance=1", old=then, new=[PAY, *then], **expects)
    assert ran.report["gate"]["broken_critical"] == ["big"]
