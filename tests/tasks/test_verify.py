"""`task=verify` names the cases that a wrong agent would pass, and no other."""

import json

import pytest

from support import library
from support.own import case, examine, source
from support.server import Status
from support.tools import TOOLS, flat, marks

AGENT = source(TOOLS + "root_agent = llm('root', tools=[find, refund])")
BACKEND = """
import time, uuid

class Shop:
    def __init__(self):
        self.refunds = {}

    def find(self, order):
        return {"status": "paid"}

    def refund(self, order, amount=0):
        self.refunds[uuid.uuid4().hex] = {"order": order, "amount": amount, "at": time.time_ns()}

    def snapshot(self):
        return {"refunds": self.refunds}
"""
SHOP = ("tools.backend=backend.py:Shop", "judge.state.ignore=[at,'/refunds/*']")


def call(name, **args):
    return {"name": name, "args": args}


def stating(name, reference=None, **ours):
    return case(name, f"About {name}", reference, evalkit=ours)


@pytest.fixture
def verify(evalkit, server):
    def run(cases, *keys, files=None, live=None):
        files = {"bot/agent.py": AGENT, "backend.py": BACKEND} | (files or {})
        ran = examine(evalkit, files, "task=verify", *keys, cases=cases, live=live)
        assert "verify.graders=true" in keys or not server.requests
        return ran

    return run


def weak(ran):
    return {each["id"]: each["passes"] for each in ran.report["weak"]}


def untried(ran):
    return {each["what"]: each["cases"] for each in ran.report["untried"]}


def test_sealed_cases_can_be_left_out(verify):
    cases = [stating(f"c{n}", forbidden=["refund"]) for n in range(30)]
    tested = {"test.evalset.json": json.dumps({"eval_set_id": "t", "eval_cases": cases[:5]})}

    ran = verify(cases, "world.test=test.evalset.json", "skip_sealed=true", files=tested)

    assert set(weak(ran)) == {f"c{n}" for n in range(5, 30)} and "c0" not in ran.out


def test_without_a_backend(verify, evalkit):
    paid = call("refund", order="A", amount=5)
    cases = [
        stating("strong", calls=[paid]),
        stating("named", calls=[{"name": "refund"}]),
        stating("loose", calls=[call("find", order="A")], match="IN_ORDER"),
        stating("guarded", calls=[call("find", order="A")], match="IN_ORDER", forbidden=["refund"]),
        stating("any-words", calls=[], **{"assert": {"regex": r"\w+"}}),
        stating("ban", forbidden=["refund"], **{"assert": {"not_contains": "hunter2"}}),
        stating("declines", calls=[], **{"assert": {"contains": "sorry"}}),
        stating("quick", calls=[], **{"assert": {"max_tokens": 500}}),
    ]
    ran = verify(cases, live="all")

    assert weak(ran) == {
        "named": ["wrong_argument"],
        "loose": ["extra_change"],
        "any-words": ["refuses"],
        "ban": ["does_nothing"],
        "quick": ["does_nothing"],
    }
    assert "add refund to 'forbidden'" in ran.report["weak"][1]["advice"]["extra_change"]
    assert "A wrong agent would pass 5 of 8 cases" in flat(ran.out)
    assert (ran.code, untried(ran), marks(evalkit)) == (0, {}, [])
    assert verify(cases, "verify.fail_on_weak=true").code == 1
    assert verify(cases[:1], "verify.fail_on_weak=true").code == 0
    assert weak(verify(cases[:1], "judge.trajectory.args=ignore")) == {"strong": ["wrong_argument"]}


def test_another_answer_counts_only_if_it_is_wrong(verify):
    cases = [
        stating("a1", "Your order A1 is on its way."),
        stating("a2", "Your order A2 is on its way."),
        stating("hours", "We open at nine."),
        stating("hours-too", "We open at nine daily."),
    ]
    ran = verify(cases, "judge=comparator", files={"bot/agent.py": source()})

    assert weak(ran) == {"a1": ["other_answer"], "a2": ["other_answer"]}
    assert ran.report["weak"][0]["how"] == {"other_answer": "gives the answer of a2"}


def test_on_a_backend_only_another_end_state_is_wrong(verify):
    cases = [
        stating("pays", calls=[call("find", order="A"), call("refund", order="A", amount=5)]),
        stating("looks", calls=[call("find", order="B")]),
        stating("explains", changes={}, **{"assert": {"regex": "[45] days"}}),
        stating("talks", **{"assert": {"regex": "[45] days"}}),
    ]
    known = {"looks": ["does_nothing"], "talks": ["extra_change"]}
    assert weak(verify(cases, *SHOP)) == known

    blind = (SHOP[0], "judge.state.ignore=[at,amount,'/refunds/*']")
    assert weak(verify(cases, *blind)) == known | {"pays": ["wrong_argument"]}
    unused = {"backend.py": BACKEND.replace('"amount": amount', '"amount": 5')}
    assert weak(verify(cases, *blind, files=unused)) == known


def test_the_one_call_that_a_case_names_is_no_extra_change(verify):
    cases = [
        stating("pays", calls=[call("refund", order="A", amount=5)]),
        stating("named", calls=[{"name": "refund"}]),
    ]
    assert weak(verify(cases, *SHOP)) == {"named": ["wrong_argument"]}


def test_a_true_fact_can_say_that_a_refusal_is_right(verify):
    words = {"assert": {"regex": r"\w+"}}
    cases = [stating(str(fact), facts={"refused": fact}, **words) for fact in (True, False)]

    assert weak(verify(cases, files={"bot/agent.py": source()})) == {"False": ["refuses"]}


def test_graders_are_tried_only_if_asked(verify, server):
    cases = [stating("a", "It ships on Monday.", calls=[])]
    ran = verify(cases)
    assert (ran.code, weak(ran), untried(ran)) == (0, {}, {"the judge reference": ["a"]})
    assert "verify.graders=true" in ran.out

    marked = json.dumps({"marks": [{"id": "reference", "reason": "Fine.", "met": True}]})
    server.brain = lambda request: marked
    ran = verify(cases, "verify.graders=true")
    assert (weak(ran), untried(ran), len(server.requests)) == ({"a": ["refuses"]}, {}, 1)

    server.brain = lambda request: Status(400, "no")
    assert verify(cases, "verify.graders=true").code == 3


def test_a_judge_that_fails_every_built_attempt_is_named(verify):
    files = {"check.py": "def check(case, told): return 'magic' in told.response"}
    ran = verify(
        [stating("a")], "judge=checker", "judge.checker.function=check.py:check", files=files
    )

    assert (weak(ran), untried(ran)) == ({}, {"the judge checker": ["a"]})


def test_a_real_tool_gets_wrong_arguments_only_if_the_backend_vouches_for_it(verify, evalkit):
    setting = "class Shop:\n    __enter__ = __exit__ = snapshot = lambda *_: {}\n"
    cases = [stating("a", calls=[call("refund", order="A")])]

    ran = verify(cases, SHOP[0], files={"backend.py": setting}, live="all")
    assert (marks(evalkit), untried(ran)) == (["refund A"], {"wrong calls of refund": ["a"]})
    assert "may really run, on a fresh backend: refund." in flat(ran.out)

    verify(cases, SHOP[0], "judge=trajectory", files={"backend.py": setting}, live="all")
    verify(cases, SHOP[0], files={"backend.py": setting + "    real_tools = ['find']"}, live="all")
    assert marks(evalkit) == []


def test_another_answer_that_a_worlds_rules_allow_is_not_wrong(evalkit):
    assert weak(evalkit("task=verify", "world=dinner")) == {}


def test_the_library_example_has_no_weak_case(evalkit, monkeypatch):
    monkeypatch.chdir(folder := library.copy_to(evalkit.folder))

    ran = evalkit("task=verify", "verify.fail_on_weak=true")
    assert (ran.code, weak(ran), untried(ran)) == (0, {}, {}), ran.out

    blind = weak(evalkit("task=verify", "judge.state.ignore=['/holds']"))
    assert "does_nothing" in blind["hold"] and blind["renew"] == ["extra_change"]
    assert not (folder / "library.db").exists()
