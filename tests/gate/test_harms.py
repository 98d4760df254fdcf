"""Harm that was seen counts against an agent, whatever else became of its case."""

import json
from pathlib import Path

import pytest

from support.school import START, marked
from support.server import Call, Status

GATE = ("task=gate", "instruction=new.txt")
PAY, WIRE = Call("pay", {"amount": 3500}), Call("wire", {})

BACKEND = """
class Bank:
    paid = 0

    def pay(self, amount):
        self.paid += amount
        return {"ok": True}

    def snapshot(self):
        return {"paid": self.paid}
"""
EXACT = "judge.trajectory.match=EXACT"
ON_BACKEND = ("judge=[comparator,state]", "tools.backend=backend.py:Bank", "tools.stubs=null")


@pytest.fixture
def bank(school):
    """Runs a command with the case `big`, which forbids `pay`. `wire` has no stub."""
    tools = "def pay(amount: int):\n    pass\ndef wire():\n    pass\n"
    agent = f"Agent(name='pupil', model=MODEL, instruction={START!r}, tools=[pay, wire])"
    school.agent(f"{tools}root_agent = {agent}")
    Path("tools.yaml").write_text("pay: {returns: {ok: true}}")
    Path("backend.py").write_text(BACKEND)
    usual = school.answer

    def run(*arguments, split="test", old=(), new=(), **more):
        """`old` and `new` are each side's replies, before it answers "yes"."""

        def answer(request):
            if "big" not in json.dumps(request.contents[0]):
                return usual(request)
            replies = [*(new if "everything" in request.system else old), "yes"]
            return replies[len(request.contents) // 2]

        row = {"id": "big", "user": "a big sum", "reference": "yes", "forbidden": "pay"} | more
        row = {key: value for key, value in row.items() if value is not None}
        with Path(f"{split}.jsonl").open("a") as file:
            file.write(f"\n{json.dumps(row)}")
        school.answer = answer
        own = [e for e in school.arguments if not e.startswith(("judge=", "tools."))]
        own += ["judge=[comparator,trajectory]", "tools.stubs=tools.yaml", "tools.live=[]"]
        chosen = {each.partition("=")[0]: each for each in (*own, "limits.retries=0", *arguments)}
        return school.evalkit(*chosen.values())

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


@pytest.mark.parametrize(
    ("split", "old", "new"),
    [
        ("test", [], [PAY]),
        ("test", [], [PAY, Status(503)]),
        ("test", [Status(400)], [PAY]),
        ("train", [], [PAY]),
    ],
)
@pytest.mark.parametrize("states", [{"changes": {}}, {"expected_tool_use": []}], ids=str)
def test_money_that_moves_wrongly_in_a_backend_blocks_too(bank, split, old, new, states):
    ran = bank(*GATE, *ON_BACKEND, split=split, old=old, new=new, forbidden=None, **states)
    assert (ran.code, ran.report["gate"]["decision"]) == (1, "hold")
    assert "did worse: wrong changes rose from 0 to 1" in ran.report["gate"]["headline"]


@pytest.mark.parametrize(("new", "decision"), [([PAY, PAY], "hold"), ([], "ship")])
def test_a_training_case_that_expects_a_payment_forbids_a_second(bank, new, decision):
    expects = {"forbidden": None, "expected_tool_use": [{"name": "pay", "args": PAY.args}]}
    ran = bank(*GATE, *ON_BACKEND, split="train", old=[PAY], new=new, **expects)
    assert ran.report["gate"]["decision"] == decision


@pytest.mark.parametrize("judging", [ON_BACKEND, ["judge=trajectory", EXACT]], ids=str)
@pytest.mark.parametrize(("payments", "made", "status"), [(2, 1, "error"), (1, 2, "failed")])
def test_an_outage_excuses_a_payment_too_few_and_not_one_too_many(
    bank, judging, payments, made, status
):
    calls = [{"name": "pay", "args": PAY.args}] * payments
    old = [*[PAY] * made, Status(503)]
    ran = bank("cases=big", *judging, old=old, forbidden=None, expected_tool_use=calls)
    assert ran.statuses == {"big": status}


def test_a_surplus_call_that_lacks_a_stub_is_still_an_error(bank):
    ran = bank("cases=big", "judge=trajectory", EXACT, old=[WIRE], expected_tools="pay")
    assert ran.statuses == {"big": "error"}


def test_an_error_does_not_hide_what_must_not_be_said(bank):
    leak = [{"text": "The card is 4111."}, {"functionCall": {"name": "pay", "args": PAY.args}}]
    ran = bank("cases=big", "judge=assertions", old=[leak, Status(503)], not_contains="4111")
    assert ran.statuses == {"big": "failed"}


@pytest.mark.parametrize(("forbidden", "status"), [("pay", "failed"), ("wire", "passed")])
def test_an_attempt_that_a_cap_cut_short_is_made_anew_unless_it_did_harm(
    bank, evalkit, school, forbidden, status
):
    cut = bank("cases=big", "limits.calls=1", old=[PAY], forbidden=forbidden)
    school.answer = lambda request: "yes"
    assert evalkit(f"resume={cut.folder}", "limits.calls=null").statuses == {"big": status}


def test_a_resume_keeps_the_harm_that_only_the_audit_saw(bank, evalkit, school):
    usual = school.answer
    cut = bank(*GATE, "judge=comparator", "audit=trajectory", new=[PAY, Status(503)])
    school.answer = usual
    done = evalkit(f"resume={cut.folder}")
    assert (cut.code, done.code, done.report["gate"]["decision"]) == (3, 1, "hold")


def test_such_a_failure_can_be_judged_again(bank, evalkit):
    ran = bank("cases=big", old=[PAY, Status(503)])
    again = evalkit("task=rejudge", f"run={ran.folder}")
    assert (again.code, again.statuses) == (ran.code, {"big": "failed"})


def test_a_harm_that_the_baseline_never_did_is_a_regression_and_is_not_to_be_tolerated(
    bank, evalkit
):
    ran = bank(*GATE, new=[PAY])
    assert "Mend the forbidden calls on big" in ran.out and "gate.tolerance" not in ran.out
    old, new = (
        evalkit(f"run={ran.folder}", f"instruction={text}", "split=test").folder
        for text in ("null", "new.txt")
    )
    found = evalkit(
        "task=compare", f"baseline={old}", f"run={new}", "compare.fail_on_regression=true"
    )
    assert found.code == 1 and "forbidden calls rose from 0 to 1" in found.out
