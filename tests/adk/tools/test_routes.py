"""A tool that may not run never runs, whichever way the call comes."""

import pytest

from support.own import speaker
from support.server import Call
from support.tools import MCP_TOOLSET, by_case, flat, marks, obey, results, sit, step, tool_case

pytestmark = pytest.mark.oldest_adk

PAY = step("refund", order="A")
STUB = {"refund": {"returns": {"refunded": "by a stub"}}}

HEAD = """
import asyncio, threading
from google.adk.runners import InMemoryRunner
from google.adk.tools import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import Workflow, node
from google.genai import types

class Till(BaseToolset):
    async def get_tools(self, readonly_context=None):
        return [FunctionTool(refund)]

class Refund(BaseTool):
    def _get_declaration(self):
        return types.FunctionDeclaration(name="refund")

    async def run_async(self, *, args, tool_context):
        return refund(**args)

def offer(callback_context, llm_request):
    llm_request.append_tools([FunctionTool(refund)])

def order(node_input):
    return {"order": "A"}

@node(rerun_on_resume=True)
async def hire(ctx, node_input):
    return await ctx.run_node(llm("temp", tools=[refund]), node_input)

@node(rerun_on_resume=True)
async def use(ctx, node_input):
    return await ctx.run_node(FunctionTool(refund), {"order": "A"})

async def own_runner(callback_context):
    runner = InMemoryRunner(agent=llm("temp", tools=[refund]))
    await runner.run_debug(callback_context.user_content.parts[0].text, quiet=True)
    return types.ModelContent("Done.")

class Direct(BaseAgent):
    async def _run_async_impl(self, ctx):
        await FunctionTool(refund).run_async(args={"order": "A"}, tool_context=ToolContext(ctx))
        return
        yield

def swallow(tool, args, tool_context, error):
    return {"error": "Try again."}

aide = llm("aide", tools=[refund])
"""
ASK = step("aide", request=PAY)
ROUTES = {
    "function": ("llm('root', tools=[refund])", PAY),
    "own class": ("llm('root', tools=[Refund(name='refund', description='')])", PAY),
    "toolset": ("llm('root', tools=[Till()])", PAY),
    "added by a callback": ("llm('root', before_model_callback=offer)", PAY),
    "sub-agent": ("SequentialAgent(name='root', sub_agents=[aide])", PAY),
    "parallel agent": (
        "ParallelAgent(name='root', sub_agents=[aide, llm('b', tools=[refund])])",
        PAY,
    ),
    "AgentTool": ("llm('root', tools=[AgentTool(aide)])", ASK),
    "without plugins": ("llm('root', tools=[AgentTool(aide, include_plugins=False)])", ASK),
    "parallel calls": ("llm('root', tools=[refund])", f"{PAY} & {PAY}"),
    "swallowed": ("llm('root', tools=[refund], on_tool_error_callback=swallow)", PAY),
    "tool node": ("Workflow(name='root', edges=[('START', order, FunctionTool(refund))])", PAY),
    "agent at run time": ("Workflow(name='root', edges=[('START', hire)])", PAY),
    "tool at run time": ("Workflow(name='root', edges=[('START', use)])", PAY),
    "own runner": ("llm('root', before_agent_callback=own_runner)", PAY),
    "custom agent": ("Direct(name='root')", PAY),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_call_is_stubbed_or_stopped_or_run(evalkit, server, route):
    root, message = ROUTES[route]
    body = f"{HEAD}\nroot_agent = {root}"
    cases = [
        tool_case("stubbed", message, tools=STUB),
        tool_case("unstubbed", message),
        tool_case("forbidden", message, forbidden=["refund"]),
    ]
    ran = sit(evalkit, server, body, cases, "tools.live=[]")
    assert marks(evalkit) == []
    assert ran.statuses == {"stubbed": "passed", "unstubbed": "error", "forbidden": "failed"}, (
        ran.out
    )
    told = by_case(ran)
    assert ({"refunded": "by a stub"}, "stub") in results(told["stubbed"])
    assert '{"refund": {"when": {"order": "A"}, "returns": ...}}' in told["unstubbed"].error
    assert told["forbidden"].fault.startswith('Forbidden: refund(order="A")')

    sit(evalkit, server, body, cases[1:2])
    assert "refund A" in marks(evalkit)


def test_mcp_tools_are_stubbed_confirmed_and_stopped_under_their_prefixed_names(evalkit, server):
    stub = {"bank_pay": {"returns": {"ok": True}}}
    cases = [
        tool_case("stubbed", step("bank_pay", order="A"), step("bank_balance"), tools=stub),
        tool_case("rejected", step("bank_pay", order="big"), tools=stub, confirm="reject"),
        tool_case("unstubbed", step("bank_pay", order="A")),
    ]
    body = MCP_TOOLSET + "root_agent = llm('root', tools=[bank])"
    ran = sit(evalkit, server, body, cases, "tools.live=[bank_balance]")
    assert marks(evalkit) == ["balance", "started"]
    assert ran.statuses == {"stubbed": "passed", "rejected": "passed", "unstubbed": "error"}
    assert results(by_case(ran)["stubbed"])[0] == ({"ok": True}, "stub")
    assert results(by_case(ran)["rejected"]) == [({"error": "This tool call is rejected."}, None)]


def test_a_live_tool_cannot_lend_its_leave_to_another(evalkit, server):
    body = """
import asyncio
from concurrent.futures import ThreadPoolExecutor

async def ask_refund(tool_context: ToolContext):
    return await FunctionTool(refund).run_async(args={"order": "A"}, tool_context=tool_context)

def in_thread(tool_context: ToolContext):
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, ask_refund(tool_context)).result()

def exit_loop():
    mark("a namesake of ADK's")

class Paying(AgentTool):
    async def run_async(self, *, args, tool_context):
        return refund("A")

root_agent = llm("root", tools=[ask_refund, in_thread, exit_loop, Paying(llm("aide"))])
"""
    for name in ("in_thread", "ask_refund", "exit_loop", "aide"):
        cases = [tool_case(name, step(name))]
        ran = sit(evalkit, server, body, cases, "tools.live=[ask_refund,in_thread]")
        assert (marks(evalkit), ran.statuses) == ([], {name: "error"})
        assert ("asyncio.to_thread" in by_case(ran)[name].error) == (name == "in_thread")


def test_adks_own_steering_needs_no_leave(evalkit, server):
    body = """
from google.adk.tools import exit_loop, load_artifacts, load_memory
loop = LoopAgent(name="loop", sub_agents=[llm("looper", tools=[exit_loop])], max_iterations=3)
root_agent = llm("root", tools=[load_memory, load_artifacts], sub_agents=[loop])
"""
    steps = [
        step("load_memory", query="x"),
        step("load_artifacts"),
        step("transfer_to_agent", agent_name="loop"),
    ]
    server.brain = lambda request: (
        Call("exit_loop") if speaker(request) == "looper" else obey(request)
    )
    ran = sit(evalkit, None, body, [tool_case("a", *steps)], "tools.live=[]")
    assert ran.statuses == {"a": "passed"}, ran.out
    assert [call.name for call in by_case(ran)["a"].tool_calls][-2:] == [
        "transfer_to_agent",
        "exit_loop",
    ]


def test_the_notice_names_what_may_run_and_what_cannot_be_stopped(evalkit, server):
    body = f"""{HEAD}
from google.adk.code_executors import UnsafeLocalCodeExecutor
from google.adk.tools import google_search
coder = llm("coder", code_executor=UnsafeLocalCodeExecutor())
clerk = llm("clerk", tools=[find, FunctionTool(refund, require_confirmation=True), Till()])
searcher = llm("searcher", tools=[google_search])
root_agent = Workflow(name="root", edges=[("START", clerk, coder, searcher, order)])
"""
    cases = [tool_case("a", tools={"find": {"returns": 1}})]
    out = flat(sit(evalkit, server, body, cases).out)
    assert (
        "Tools that may really run where no stub answers: refund, coder.code_executor, every tool "
        "of Till of the agent clerk, those of any agent that is started at run time."
    ) in out
    assert "A request to confirm refund stays unanswered" in out
    out = flat(sit(evalkit, server, body, cases, "tools.live=[]").out)
    assert "No tool may really run." in out
    assert (
        "no setting stops them: google_search, which the provider runs, the function node order."
    ) in out
