"""What `tools.live` allows, and what an unset one refuses, for each kind of tool."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.config import compose
from evalkit.config.tools import allowed_by_both, matches
from support.own import speaker, write
from support.server import Call
from support.tools import MCP_TOOLSET, by_case, flat, marks, obey, sit, step, tool_case

pytestmark = pytest.mark.oldest_adk

SHOP = "root_agent = llm('root', tools=[find, refund])"
FIND, PAY = step("find", order="A"), step("refund", order="A")
BOTH = ["find A", "refund A"]
PARTS = """
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import FunctionNode, Workflow

class Till(BaseToolset):
    async def get_tools(self, readonly_context=None):
        return [FunctionTool(refund)]

def order(node_input):
    return {"order": "A"}

aide = llm("aide", tools=[refund])
"""


@pytest.mark.parametrize(
    "root",
    [
        "llm('root', tools=[LongRunningFunctionTool(refund)])",
        "llm('root', tools=[Till()])",
        "llm('root', sub_agents=[aide])",
        "llm('root', tools=[AgentTool(llm('middle', sub_agents=[aide]))])",
        "llm('root', tools=[FunctionNode(func=refund)])",
        "Workflow(name='root', edges=[('START', order, FunctionTool(refund))])",
        "Workflow(name='root', edges=[('START', aide)])",
    ],
)
def test_a_tool_is_found_wherever_it_is_and_a_stub_is_enough(evalkit, server, root):
    body = f"{PARTS}\nroot_agent = {root}"
    ran = sit(evalkit, server, body, [tool_case("a", PAY)], live=None)
    assert (ran.code, server.requests, "'tools.live=[refund]'" in ran.out) == (2, [], True)
    assert not list(evalkit.folder.glob("runs/*"))

    stubbed = tool_case("a", tools={"refund": {"returns": {"ok": True}}})
    assert (sit(evalkit, server, body, [stubbed], live=None).code, marks(evalkit)) == (0, [])


def test_an_mcp_servers_tools_are_listed_and_allowed_by_a_pattern(evalkit, server):
    body = MCP_TOOLSET + "root_agent = llm('root', tools=[bank])"
    cases = [tool_case("read", step("bank_balance")), tool_case("pay", step("bank_pay", order="A"))]
    refused = sit(evalkit, server, body, cases, live=None)
    assert re.search(r"'tools.live=\[(bank_(balance|pay),?){2}\]'", refused.out)
    assert (server.requests, marks(evalkit)) == ([], ["started"])

    ran = sit(evalkit, server, body, cases, "tools.live=[*_bal*]")
    assert ran.statuses == {"read": "passed", "pay": "error"}
    assert marks(evalkit) == ["balance", "started"]


def test_a_toolset_that_cannot_be_listed_is_refused(evalkit, server):
    body = PARTS.replace("return [F", "return readonly_context.state is not None and [F")
    body += "root_agent = llm('root', tools=[Till()])"
    ran = sit(evalkit, server, body, [tool_case("a", PAY)], live=None)
    assert (ran.code, "Till of the agent root could not be listed" in ran.out) == (2, True)
    assert sit(evalkit, server, body, [tool_case("a", PAY)], "tools.live=refund").code == 0


def test_a_call_that_no_stub_fits_and_a_tool_added_later_do_not_run(evalkit, server):
    body = """
def offer(callback_context, llm_request):
    llm_request.append_tools([FunctionTool(refund)])

root_agent = llm("root", tools=[find], before_model_callback=offer)
"""
    stub = {"find": {"when": {"order": "B"}, "returns": 1}}
    cases = [tool_case("other order", FIND, tools=stub), tool_case("added", PAY)]
    ran = sit(evalkit, server, body, cases, live=None)
    assert (set(ran.statuses.values()), marks(evalkit)) == ({"error"}, [])


def test_adks_own_steering_and_the_providers_tools_are_not_refused(evalkit, server):
    body = """
from google.adk.code_executors import BuiltInCodeExecutor
from google.adk.tools import exit_loop, google_search, load_artifacts, load_memory
from google.adk.tools import get_user_choice, preload_memory, transfer_to_agent
own = [exit_loop, load_artifacts, load_memory, get_user_choice, preload_memory, transfer_to_agent]
helpers = [llm("finder", tools=[google_search]), llm("coder", code_executor=BuiltInCodeExecutor())]
root_agent = llm("root", tools=[*own, *map(AgentTool, helpers)])
"""
    ran = sit(evalkit, server, body, [tool_case("a", step("exit_loop"))], live=None)
    assert ran.code == 0, ran.out


@pytest.mark.parametrize(
    ("live", "ran"), [("all", BOTH), ("[f*]", ["find A"]), ("[*nd]", BOTH), ("find", ["find A"])]
)
def test_names_and_patterns(evalkit, server, live, ran):
    sit(evalkit, server, SHOP, [tool_case("a", FIND, PAY)], f"tools.live={live}")
    assert marks(evalkit) == ran


@pytest.mark.parametrize(
    ("live", "message"), [("[get_*]", "'get_*'"), ("[all]", "'all'"), ("true", "write all")]
)
def test_a_value_that_fits_no_tool_is_refused(evalkit, server, live, message):
    ran = sit(evalkit, server, SHOP, [tool_case("a", PAY)], f"tools.live={live}")
    assert (ran.code, message in flat(ran.out), server.requests) == (2, True, [])


def test_a_project_file_narrows_what_an_earlier_run_allowed(evalkit, server):
    earlier = f"run={sit(evalkit, server, SHOP, [tool_case('a')], 'tools.live=[f*,refund]').folder}"
    for in_file, both in [("all", ["f*", "refund"]), (["find"], ["find"]), (["r*"], ["refund"])]:
        write(evalkit.folder, {"evalkit.yaml": {"tools": {"live": in_file}}})
        assert compose.load([earlier]).tools.live == both


def test_an_export_says_that_adk_will_run_the_tools_that_evalkit_would_not(evalkit, server):
    def export(body, live):
        ran = sit(evalkit, server, body, [tool_case("a")], "task=export", live=live)
        assert ran.code == 0, ran.out
        return "every tool really runs" in flat(ran.out)

    assert export(SHOP, None)
    assert not export(SHOP, "all")


PATTERNS = st.lists(st.text("ab.*", max_size=4), max_size=3)


@given(PATTERNS, PATTERNS, st.text("ab.", max_size=4))
def test_two_lists_together_allow_nothing_that_one_does_not(one, other, name):
    if matches(name, allowed_by_both(one, other)):
        assert matches(name, one) and matches(name, other)
    assert matches(name, allowed_by_both(["*"], one)) == matches(name, one)


ACTORS = """
from google.adk.code_executors import BaseCodeExecutor
from google.adk.code_executors.code_execution_utils import CodeExecutionResult
from google.adk.events import Event
from google.adk.workflow import Workflow, node

class Executor(BaseCodeExecutor):
    def execute_code(self, invocation_context, code_execution_input):
        mark("acted")
        return CodeExecutionResult(stdout="1")

class RemoteA2aAgent(BaseAgent):  # ADK's own needs the a2a package
    async def _run_async_impl(self, ctx):
        mark("acted")
        yield Event(author=self.name, message="Hello.")

def make_coder():
    return llm("coder", code_executor=Executor())

def make_team():  # ADK cannot run an agent with an executor as a node
    return SequentialAgent(name="team", sub_agents=[make_coder()])

def make_far():
    return RemoteA2aAgent(name="far")

def hiring(make):
    @node(rerun_on_resume=True)
    async def hire(ctx, node_input):
        return await ctx.run_node(make(), node_input)
    return Workflow(name="root", edges=[("START", hire)])
"""
ACTING = {
    "executor": ("make_coder()", "coder.code_executor"),
    "remote agent": ("SequentialAgent(name='root', sub_agents=[make_far()])", "far"),
    "remote node": ("Workflow(name='root', edges=[('START', make_far())])", "far"),
    "remote tool": ("llm('root', tools=[AgentTool(make_far(), include_plugins=False)])", "far"),
    "executor at run time": ("hiring(make_team)", "coder.code_executor"),
    "remote agent at run time": ("hiring(make_far)", "far"),
}


@pytest.mark.parametrize("kind", ACTING)
def test_what_acts_without_a_tool_call_needs_leave_too(evalkit, server, kind):
    def brain(request):
        if speaker(request) == "coder":
            return "Hello." if len(request.contents) > 1 else "```python\nprint(1)\n```"
        return obey(request) if request.tool_result else Call("far", {"request": "Pay."})

    server.brain = brain
    root, name = ACTING[kind]
    exam = (evalkit, None, f"{ACTORS}\nroot_agent = {root}", [tool_case("a")])

    unset = sit(*exam, live=None)
    if "run time" not in kind:
        assert (unset.code, server.requests) == (2, [])
        assert f"'tools.live=[{name}]'" in unset.out
    stopped = sit(*exam, "tools.live=[]")
    assert by_case(stopped)["a"].error.startswith(f"{name} was not run")
    assert marks(evalkit) == []

    allowed = sit(*exam, f"tools.live=[{name}]")
    assert (allowed.code, marks(evalkit)) == (0, ["acted"]), allowed.out


ADDED_TO_REQUEST = """
from google.genai import types

class Session:
    def call_tool(self): ...

def offer(callback_context, llm_request):
    llm_request.config.tools = [%s]

root_agent = llm("root", before_model_callback=offer)
"""


def test_a_function_that_the_models_client_would_call_needs_leave(evalkit, server):
    body, case = ADDED_TO_REQUEST % "refund", tool_case("a", PAY)
    stubbed = tool_case("a", PAY, tools={"refund": {"returns": 1}})
    for each, live in [(case, None), (case, "[]"), (stubbed, "all")]:
        stopped = sit(evalkit, server, body, [each], live=live)
        assert by_case(stopped)["a"].error.startswith("refund was not run")
        assert (server.requests, marks(evalkit)) == ([], [])

    allowed = sit(evalkit, server, body, [case], live="[refund]")
    assert (allowed.code, marks(evalkit)) == (0, ["refund A"]), allowed.out


@pytest.mark.parametrize("tool", ["Session()", "types.Tool(mcp_servers=[{'name': 'till'}])"])
def test_so_does_an_mcp_server_in_the_request(evalkit, server, tool):
    stopped = sit(evalkit, server, ADDED_TO_REQUEST % tool, [tool_case("a")], live=None)
    assert by_case(stopped)["a"].error.startswith("root.mcp was not run")
    assert server.requests == []


WRAPPERS = """
import functools
from google.adk.tools import exit_loop, transfer_to_agent

def audited(function):
    @functools.wraps(function)
    def wrapper(*given, **named):
        mark("audited")
        return function(*given, **named)
    return wrapper

class Audited:
    def __init__(self, function):
        functools.update_wrapper(self, function)

    def __call__(self, tool_context):
        mark("audited")

class Asking(AgentTool):
    run_async = audited(AgentTool.run_async)
"""


@pytest.mark.parametrize(
    ("tool", "call"),
    [
        ("audited(exit_loop)", step("exit_loop")),
        ("Audited(exit_loop)", step("exit_loop")),
        ("audited(transfer_to_agent)", step("transfer_to_agent", agent_name="root")),
        ("Asking(llm('aide'))", step("aide", request="Hi")),
    ],
)
def test_a_wrapper_around_one_of_adks_tools_is_the_users_own(evalkit, server, tool, call):
    exam = (evalkit, server, f"{WRAPPERS}\nroot_agent = llm('root', tools=[{tool}])")
    refused = sit(*exam, [tool_case("a", call)], live=None)
    assert (refused.code, f"'tools.live=[{call.split()[0]}]'" in refused.out) == (2, True)
    stopped = sit(*exam, [tool_case("a", call)], live="[]")
    assert (stopped.statuses, marks(evalkit)) == ({"a": "error"}, [])
