"""An exam's coverage lists what never ran, and never a zero that it cannot know."""

import json

from evalkit.reports.stored import json_report
from evalkit.store.folder import MANIFEST, RunFolder
from support import tracking
from support.own import speaker
from support.server import Call
from support.tools import MCP_TOOLSET, flat, marks, sit, step, tool_case

SHOP = "root_agent = llm('root', tools=[find, refund], sub_agents=[llm('billing')])"
FIND = step("find", order="A")


def test_every_report_has_the_zeros(evalkit, server):
    cases = [tool_case("a", FIND, FIND), tool_case("b", step("fnid"))]
    ran = sit(evalkit, server, SHOP, cases, "repeats=2", "mlflow.enabled=true")

    expected = {"tools": {"find": 4, "refund": 0}, "agents": {"root": 4, "billing": 0}}
    assert ran.report["coverage"] == expected
    line = "Never ran: 1 of 2 tools (refund) and 1 of 2 agents (billing)."
    assert line in flat(ran.out)
    page = (ran.folder / "report.html").read_text("utf-8")
    assert line in page and "<td>find<td>4" in page
    rows = tracking.table(ran.mlflow(), ran.report["mlflow"]["run_id"], "coverage.json")
    assert rows[0] == {"kind": "tool", "name": "refund", "count": 0}
    assert evalkit("task=rejudge", f"run={ran.folder}").report["coverage"] == expected


def test_a_run_that_did_not_list_its_agent_has_no_zeros(evalkit, server):
    ran = sit(evalkit, server, SHOP, [tool_case("a", FIND)])
    manifest = json.loads((ran.folder / MANIFEST).read_bytes())
    del manifest["roster"]
    (ran.folder / MANIFEST).write_text(json.dumps(manifest))

    folder = RunFolder(ran.folder)
    coverage = json_report(folder, folder.history())["coverage"]

    assert (coverage["tools"], coverage["agents"]) == ({"find": 1}, {"root": 1})
    assert "unused ones are missing" in coverage["caveat"]


def test_agents_count_however_they_are_reached(evalkit, server):
    agent = """
from google.genai import types
def canned(**_): return types.Content(role="model", parts=[types.Part(text="Closed.")])
inner = llm('inner', tools=[find, refund])
desk = llm('desk', tools=[AgentTool(inner), AgentTool(llm('idle'))])
closed = llm('closed', before_agent_callback=canned)
root_agent = SequentialAgent(name='steps', sub_agents=[desk, closed])
"""
    calls = {"desk": Call("inner", {"request": "Go"}), "inner": Call("find", {"order": "A"})}
    server.brain = lambda request: "Done." if request.tool_result else calls[speaker(request)]

    ran = sit(evalkit, None, agent, [tool_case("a")])

    assert ran.report["coverage"] == {
        "tools": {"inner": 1, "idle": 0, "find": 1, "refund": 0},
        "agents": {"steps": 1, "desk": 1, "inner": 1, "idle": 0, "closed": 1},
    }


def test_a_toolsets_tools_are_listed_once_a_model_is_offered_them(evalkit, server):
    agent = """
from google.adk.tools.base_toolset import BaseToolset
class Unused(BaseToolset):
    async def get_tools(self, readonly_context=None): mark("asked"); return []
root_agent = llm('root', tools=[bank], sub_agents=[llm('far', tools=[Unused()])])
"""
    ran = sit(evalkit, server, MCP_TOOLSET + agent, [tool_case("a", step("bank_balance"))])

    assert ran.report["coverage"]["tools"] == {"bank_balance": 1, "bank_pay": 0}
    assert "toolsets of far" in ran.report["coverage"]["caveat"]
    assert "asked" not in marks(evalkit)


def test_a_tool_node_that_ran_is_no_zero(evalkit, server):
    agent = """
from google.adk.workflow import Workflow
def empty(): return {}
def ping() -> dict: mark("ping"); return {}
root_agent = Workflow(name="flow", edges=[("START", llm("writer"), empty, FunctionTool(ping))])
"""
    ran = sit(evalkit, server, agent, [tool_case("a")])

    assert marks(evalkit) == ["ping"]
    assert "Never ran" not in ran.out
