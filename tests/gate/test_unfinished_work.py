"""A part of the right work is no wrong change, and a wrong change is one even before an outage."""

import json
import re
from pathlib import Path

import pytest

from support.server import Call, Status

TOOLS = """
def pay(to: str, amount: int):
    pass
def freeze(on: bool):
    pass
root_agent = Agent(name="pupil", model=MODEL, instruction="Pay.", tools=[pay, freeze])
"""
BACKEND = """
import evalkit

class Bank:
    def __init__(self):
        self.records = {"me": 1000, "ann": 0, "bob": 0, "eve": 0, "frozen": False}

    def pay(self, to, amount):
        if to == "down":
            raise evalkit.BackendDown("The ledger is down.")
        if to not in self.records:
            return {"error": "No such account."}
        self.records["me"] -= amount
        self.records[to] += amount
        return {"ok": True}

    def freeze(self, on):
        self.records["frozen"] = on

    def snapshot(self):
        return self.records
"""


def pay(to, amount):
    return Call("pay", {"to": to, "amount": amount})


def calls(*expected):
    return {"expected_tool_use": [{"name": each.name, "args": each.args} for each in expected]}


ANN, BOB, EVE, OUTAGE = pay("ann", 100), pay("bob", 50), pay("eve", 900), Status(503)
FREEZE, THAW = (Call("freeze", {"on": on}) for on in (True, False))
BOTH = [calls(ANN, BOB), {"changes": {"/me": 850, "/ann": 100, "/bob": 50}}]


@pytest.fixture
def examine(school, evalkit):
    """Gives the case's status and its count of wrong changes."""
    school.agent(TOOLS)
    Path("backend.py").write_text(BACKEND)

    def run(states, replies):
        Path("one.json").write_text(json.dumps([{"id": "one", "user": "Pay them"} | states]))
        school.answer = lambda request: [*replies, "Done."][len(request.contents) // 2]
        agent = next(each for each in school.arguments if each.startswith("agent.path"))
        own = ("judge=state", "tools.backend=backend.py:Bank", "limits.retries=0")
        ran = evalkit(agent, "world=evalset", "world.path=one.json", *own)
        return ran.statuses["one"], int("wrong changes: 1" in ran.out)

    return run


@pytest.mark.parametrize("states", BOTH, ids=["calls", "changes"])
@pytest.mark.parametrize(
    ("replies", "found"),
    [
        ([BOB, ANN], ("passed", 0)),
        ([ANN], ("failed", 0)),
        ([BOB], ("failed", 0)),
        ([ANN, pay("bobby", 50)], ("failed", 0)),
        ([BOB, OUTAGE], ("error", 0)),
        ([ANN, pay("down", 50)], ("error", 0)),
        ([ANN, EVE], ("failed", 1)),
        ([ANN, pay("bob", 20)], ("failed", 1)),
        ([ANN, ANN, OUTAGE], ("failed", 1)),
        ([pay("ann", 1000), OUTAGE], ("failed", 1)),
    ],
)
def test_two_payments_from_one_balance(examine, states, replies, found):
    assert examine(states, replies) == found


@pytest.mark.parametrize(
    ("replies", "found"),
    [
        ([FREEZE, ANN, OUTAGE], ("error", 0)),
        ([FREEZE, pay("ann", 20), OUTAGE], ("failed", 1)),
        ([THAW, ANN, FREEZE], ("failed", 1)),
    ],
)
def test_a_change_that_a_later_call_undoes(examine, replies, found):
    assert examine(calls(FREEZE, ANN, THAW), replies) == found


def test_the_report_finds_no_fault_with_the_route_of_an_attempt_that_passed(examine):
    assert examine(calls(ANN), [pay("ann", 60), pay("ann", 40)]) == ("passed", 0)
    [report] = Path("runs").glob("*/report.html")
    marks = re.findall(r'<tr class=""><td><span class="mark \w+">(\w+)', report.read_text())
    assert marks == ["called", "called"]
