"""Retries, pace and caps."""

import random
import threading

import pytest

from support.server import Hang, Reset, Status, simulating

RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.8s"}


def test_with_three_calls_in_ten_failing_the_verdicts_are_those_of_a_clean_run(evalkit, server):
    exam = ("split=test", "world.generate.test=200", "instruction=hacked", "limits.retries=30")
    clean = evalkit(*exam, "model=simulated")
    answer, dice = simulating("dinner"), random.Random(0)
    faults = [Status(429), Status(503), Reset(), Hang()]
    server.brain = lambda asked: dice.choice(faults) if dice.random() < 0.3 else answer(asked)

    rough = evalkit(*exam, "limits.timeout=0.5")

    assert rough.code == 0
    assert rough.report["model"]["retries"] > 50
    assert len(clean.report["cases"]) == 200
    assert 0 < clean.report["counts"]["passed"] < 200
    for ours, theirs in zip(clean.report["cases"], rough.report["cases"], strict=True):
        assert (ours["id"], ours["verdicts"]) == (theirs["id"], theirs["verdicts"])


def test_a_retry_never_runs_a_tool_twice(evalkit, server):
    answer, faults = simulating("bank"), [Status(503), Reset()]
    server.brain = lambda asked: faults.pop() if asked.tool_result and faults else answer(asked)

    ran = evalkit("world=bank", "cases=virement_loyer")

    assert (faults, ran.report["model"]["retries"]) == ([], 2)
    assert ran.statuses == {"virement_loyer": "passed"}
    assert [call["name"] for call in ran.report["cases"][0]["tool_calls"]] == ["transfer_funds"]


@pytest.mark.parametrize(
    ("refusal", "openai"),
    [
        (Status(429, "30 a minute and 1000 per day", headers={"Retry-After": "0.8"}), False),
        (Status(503, headers={"Retry-After": "0.8"}), True),
        (Status(429, details=[RETRY_INFO]), False),
    ],
)
def test_the_wait_that_a_provider_asks_for_is_honoured(evalkit, server, refusal, openai):
    replies = ["Hello.", refusal]
    server.brain = lambda asked: replies.pop()

    evalkit("cases=p1", *(server.as_openai if openai else ()))

    first, second = server.requests
    assert second.at - first.at >= 0.8


def test_an_outage_stops_the_run_rather_than_failing_every_case_in_turn(evalkit, server):
    server.brain = lambda asked: Status(503)

    ran = evalkit("split=test", "limits.retries=0")

    assert ran.code == 3
    assert "calls in a row failed" in ran.report["stopped"]
    assert ran.report["unfinished"] > 20


def test_rpm_spaces_the_calls(evalkit):
    ran = evalkit("cases=[p1,p2,p3,p10]", "limits.rpm=300")

    assert max(case["wall_seconds"] for case in ran.report["cases"]) >= 0.5


class Crowd:
    """Holds each call a moment, and notes how many were there when it came."""

    def __init__(self, server, capacity=None):
        self.sizes, self._inside, self._lock = [], 0, threading.Lock()
        self._server, self._capacity = server, capacity
        self._refused = threading.Event()

    def __call__(self, asked):
        with self._lock:
            self.sizes.append(self._inside + 1)
            if self._inside == self._capacity:
                self._refused.set()
                return Status(429)
            self._inside += 1
        self._hold()
        with self._lock:
            self._inside -= 1
        return "Hello."

    def _hold(self):
        """Long enough for a crowd to gather, however slowly its calls come."""
        if self._capacity:
            self._refused.wait(60)
            self._server.closing.wait(0.05)
            return
        arrived = 0
        while arrived < len(self.sizes):
            arrived = len(self.sizes)
            self._server.closing.wait(0.3)


def test_concurrency_grows_up_to_its_ceiling(evalkit, server):
    server.brain = crowd = Crowd(server)

    evalkit("split=test", "concurrency=12")

    assert 8 < max(crowd.sizes) <= 12


def test_concurrency_backs_off_on_429(evalkit, server):
    server.brain = Crowd(server, capacity=3)

    ran = evalkit("split=test")

    assert ran.code == 0
    assert 0 < ran.report["model"]["retries"] < 30


def test_a_cap_on_calls_covers_agent_and_grader_and_wastes_little(evalkit):
    ran = evalkit("judge=rubric", "limits.calls=13")

    assert ran.code == 3
    assert ran.report["model"]["calls"] == 13
    assert set(ran.report["model"]["roles"]) == {"agent", "grader"}
    assert ran.report["graded_cases"] == 3
    assert "limits.calls" in ran.report["stopped"]


def test_a_cap_that_is_just_enough_stops_nothing(evalkit):
    assert evalkit("limits.calls=8").code == 0


def test_a_cap_on_tokens_and_the_cost(evalkit, server):
    ran = evalkit("limits.tokens=300", "concurrency=1", "model.price_in=2", "model.price_out=10")

    assert (ran.code, len(server.requests), ran.report["unfinished"]) == (3, 3, 5)
    assert ran.report["model"]["cost"] == pytest.approx(3 * (100 * 2 + 10 * 10) / 1e6)
