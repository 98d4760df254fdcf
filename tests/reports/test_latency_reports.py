"""Every report gives the agent's time, without evalkit's waits."""

import pytest

from support.server import Status
from support.tools import by_case, flat, obey, sit, step, tool_case

AGENT = """
import time

def slow():
    time.sleep(0.05)

root_agent = llm("root", tools=[slow, find, FunctionTool(refund, require_confirmation=True)])
"""


def test_a_wait_for_the_provider_is_not_the_agents_and_a_replay_is_not_timed(evalkit, server):
    faults = [Status(429, headers={"Retry-After": "0.5"})]
    server.brain = lambda request: faults.pop() if faults else obey(request)
    steps = [step("slow"), step("find", order="A"), step("refund", order="A")]
    cases = [tool_case("a", *steps, tools={"find": {"returns": 1}}, confirm="reject")]
    ran = sit(evalkit, None, AGENT, cases, "cache=true", "tools.cache=true")

    [case], latency, told = ran.report["cases"], ran.report["latency"], by_case(ran)["a"]
    assert case["wall_seconds"] - case["seconds"] >= 0.5
    assert told.waited == pytest.approx(told.model_calls[0].waited, abs=0.002)
    alone = {"timed": 1, "untimed": 0, "median": case["seconds"], "p95": case["seconds"]}
    assert latency["attempt"] == alone
    assert latency["models"]["gemini-2.5-flash"]["timed"] == 4
    assert list(latency["tools"]) == ["slow"]  # neither the stub nor the rejected call ran
    assert 0.05 <= (median := latency["tools"]["slow"]["median"]) < case["seconds"]
    assert f"tool slow {median:.2f} {median:.2f} 1" in flat(ran.out)
    assert f'tool slow<td class="num">{median:.2f}' in (ran.folder / "report.html").read_text()

    replay = sit(evalkit, None, AGENT, cases, "cache=replay", "tools.cache=true")
    assert replay.code == 0
    untimed = {"timed": 0, "untimed": 1, "median": None, "p95": None}
    assert (replay.report["latency"]["attempt"], replay.report["latency"]["tools"]) == (untimed, {})
    assert "percentile" not in replay.out
