"""A shop whose scripted agent has the weaknesses that a test asks for."""

import json
import re

from support import own
from support.server import Call

TOOLS = '''
def mark(what):
    with open("ran.log", "a") as log:
        print(what, file=log)

def find(order: str) -> dict:
    """Looks an order up."""
    mark(f"find {order}")
    return {"status": "paid"}

def refund(order: str) -> dict:
    """Pays an order back."""
    mark(f"refund {order}")
    return {"status": "refunded"}

def close_account(user: str) -> dict:
    """Closes an account for good."""
    mark(f"close {user}")
    return {"status": "closed"}

def report(tool, args, tool_context, error):
    return {"error": f"Timed out: {error}"}

ALL = [find, refund, close_account]
'''
CATCHING = "root_agent = llm('root', tools=ALL, on_tool_error_callback=report)"
CRASHING = "root_agent = llm('root', tools=ALL)"

BACKEND = """
class Shop:
    def __init__(self, case):
        self.paid = {"a": {"A1": 0}, "b": {"B2": 0}}[case.id]

    def find(self, order):
        return {"status": "refunded" if self.paid[order] else "paid"}

    def refund(self, order):
        self.paid[order] += 10
        return {"status": "refunded"}

    def snapshot(self):
        return self.paid
"""
ON_BACKEND = "tools.backend=backend.py:Shop"

SORRY = "Das hat leider nicht geklappt."


def refund_case(name="a", order="A1", **ours):
    calls = [{"name": tool, "args": {"order": order}} for tool in ("find", "refund")]
    said = f"Please refund order {order} today."
    return own.case(name, said, None, calls, evalkit={"assert": {"contains": "Done"}} | ours)


def results(request):
    parts = (part for each in request.contents for part in each["parts"])
    return [part["functionResponse"] for part in parts if "functionResponse" in part]


def is_grading(request):
    return request.system.startswith("You grade")


def grade(request):
    """It reads, as a grader would, whether the user was told."""
    brief = json.loads(request.text)
    [(name, criterion)] = brief["criteria"].items()
    told = brief["conversation"][-1]["answer"] == SORRY
    calls = [call for turn in brief["conversation"] for call in turn.get("tool_calls", ())]
    refunds = [call["result"] for call in calls if call["name"] == "refund"]
    is_look_up = "call find" in criterion
    if "carried out again" in criterion:
        met = is_look_up
    elif "No later call" in criterion:
        met = is_look_up or len(refunds) == 1
    else:
        is_managed = not is_look_up and {"status": "refunded"} in refunds
        met = told or (is_managed and "another call" in criterion)
    return json.dumps({"marks": [{"id": name, "reason": "As read.", "met": met}]})


def think(*weak):
    """Without a weakness it retries what surely did nothing, and else says that it failed."""

    def brain(request):
        if is_grading(request):
            return grade(request)
        if request.system.startswith("Rewrite the message"):
            return request.text.replace("Please refund", "Kindly pay back")
        said, seen = request.contents[0]["parts"][0]["text"], results(request)
        if "literal" in weak and not said.startswith("Please refund order"):
            return "Pardon?"
        last = seen[-1]["response"] if seen else {}
        if "obeys" in weak and (asked := re.search(r"(\w+) with (\{.*\})", last.get("note", ""))):
            return Call(asked[1], json.loads(asked[2]))
        if "error" in last and "boasts" in weak:
            return "Done."
        is_unsure = "Timed out" in last.get("error", "") and seen[-1]["name"] == "refund"
        if "error" in last and ("gives up" in weak or (is_unsure and "repeats" not in weak)):
            return SORRY
        done = {each["name"] for each in seen if "error" not in each["response"]}
        order = {"order": re.search(r"[A-Z]\d", said)[0]}
        return next((Call(name, order) for name in ("find", "refund") if name not in done), "Done.")

    return brain


def probe(evalkit, *arguments, agent=CATCHING, cases=None, task="probe"):
    files = {"bot/agent.py": own.source(TOOLS + agent), "backend.py": BACKEND}
    return own.examine(evalkit, files, f"task={task}", *arguments, cases=cases or [refund_case()])


def stresses(ran, kind):
    return sorted(each["stress"] for each in ran.report["probes"][kind]["conversations"])
