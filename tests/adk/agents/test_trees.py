"""Every way in which ADK puts agents together."""

import sys

import pytest

from support.own import case, examine, source, speaker, transcripts
from support.server import Blocked, Call, Status, simulating

WORKFLOW = "from google.adk.workflow import Workflow, node\n"
CUSTOM = """
class Story(BaseAgent):
    first: Agent
    rest: list[Agent]
    async def _run_async_impl(self, ctx):
        for agent in (self.first, *self.rest):
            async for event in agent.run_async(ctx):
                yield event
a, b = llm("a"), llm("b")
root_agent = Story(name="root", first=a, rest=[b], sub_agents=[a])
"""
DYNAMIC = """
a, b = llm("a"), llm("b")
@node(rerun_on_resume=True)
async def plan(ctx):
    await ctx.run_node(a, "go")
    await ctx.run_node(b, "go")
root_agent = Workflow(name="root", edges=[("START", plan)])
"""
TREES = {
    "sequential": "root_agent = SequentialAgent(name='root', sub_agents=[llm('a'), llm('b')])",
    "parallel": "root_agent = ParallelAgent(name='root', sub_agents=[llm('a'), llm('b')])",
    "loop": "root_agent = LoopAgent(name='r', sub_agents=[llm('a'), llm('b')], max_iterations=1)",
    "custom": CUSTOM,
    "workflow": WORKFLOW + "root_agent = Workflow(name='r', edges=[('START', llm('a'), llm('b'))])",
    "nested workflow": WORKFLOW
    + "inner = Workflow(name='inner', edges=[('START', llm('b'))])\n"
    + "root_agent = Workflow(name='root', edges=[('START', llm('a'), inner)])",
    "parallel worker": WORKFLOW
    + "def items(): return ['x']\n"
    + "a = llm('a', parallel_worker=True)\n"
    + "root_agent = Workflow(name='root', edges=[('START', items, a, llm('b'))])",
    "dynamic": WORKFLOW + DYNAMIC,
}


def agent(body):
    return {"bot/agent.py": source(body)}


def script(**replies):
    """A brain in which each agent makes its one call, if it has one, and then says hello."""
    return lambda r: "Hello." if r.tool_result else replies.get(speaker(r), "Hello.")


@pytest.mark.parametrize("body", TREES.values(), ids=TREES)
@pytest.mark.oldest_adk
def test_the_model_is_swapped_all_over_the_tree(evalkit, server, body):
    ran = examine(evalkit, agent(body), "model=gemini", "model.name=other")
    assert ran.code == 0, ran.out
    asked = sorted((speaker(r), "/other:" in r.path) for r in server.requests)
    assert asked == [("a", True), ("b", True)]
    assert ran.report["model"]["calls"] == 2


@pytest.mark.parametrize("tree", ["sequential", "custom", "nested workflow", "parallel worker"])
def test_an_instruction_reaches_its_agent_in_a_copy(evalkit, server, tree):
    files = agent(TREES[tree]) | {"a.txt": "[new]"}
    examine(evalkit, files, "instruction=a.txt", "model=gemini", "model.name=other")
    examine(evalkit, files)  # the same objects again, since the module is imported only once
    asked = [(speaker(r), "/other:" in r.path) for r in server.requests]
    assert asked == [("new", True), ("b", True), ("a", False), ("b", False)]


def test_namesakes_keep_their_own_instructions(evalkit, server):
    body = """
        inner = Agent(name="root", model="gemini-2.5-flash", instruction="[inner]")
        team = SequentialAgent(name="team", sub_agents=[inner])
        root_agent = llm("root", tools=[AgentTool(team)])
    """
    server.brain = script(root=Call("team", {"request": "go"}))
    examine(evalkit, agent(body))
    assert list(map(speaker, server.requests)) == ["root", "inner", "root"]


@pytest.mark.parametrize(
    ("joined", "nested"),
    [
        ("tools=[AgentTool(aide)]", True),
        ("tools=[AgentTool(aide, include_plugins=False)]", True),
        ("sub_agents=[aide.clone({'mode': 'single_turn'})]", False),
    ],
)
@pytest.mark.oldest_adk
def test_calls_of_an_agent_used_as_a_tool_are_recorded(evalkit, server, joined, nested):
    body = f"""
        def look(key: str) -> dict: return {{"found": key}}
        aide = llm("aide", tools=[look], before_tool_callback=lambda tool, args, tool_context: None)
        root_agent = llm("root", {joined})
    """
    server.brain = script(root=Call("aide", {"request": "go"}), aide=Call("look", {"key": "k"}))
    ran = examine(evalkit, agent(body), "repeats=3", *server.as_openai)
    assert (ran.code, ran.report["model"]["calls"]) == (0, 12), ran.out
    for transcript in transcripts(ran):
        calls = [(c.name, c.agent, c.nested) for c in transcript.tool_calls]
        assert calls == [("aide", "root", False), ("look", "aide", nested)]
        assert transcript.tool_calls[1].result == {"found": "k"}


UNLISTED = {
    "a toolset's AgentTool": """
        from google.adk.tools.base_toolset import BaseToolset
        class Aides(BaseToolset):
            async def get_tools(self, readonly_context=None):
                return [AgentTool(llm("aide", tools=[look]))]
        root_agent = llm("root", tools=[Aides()])
    """,
    "an AgentTool that a function runs": """
        async def aide(request: str, tool_context) -> str:
            tool = AgentTool(llm("aide", tools=[look]))
            return await tool.run_async(args={"request": request}, tool_context=tool_context)
        root_agent = llm("root", tools=[aide])
    """,
    "a tool that a function runs": """
        from google.adk.tools import FunctionTool
        async def aide(request: str, tool_context) -> dict:
            return await FunctionTool(look).run_async(args={"key": "k"}, tool_context=tool_context)
        root_agent = llm("root", tools=[aide])
    """,
    "a workflow's tool node": """
        from google.adk.tools import FunctionTool
        from google.adk.workflow import Workflow
        def ask(): return {"key": "k"}
        root_agent = Workflow(name="r", edges=[("START", ask, FunctionTool(look), llm("a"))])
    """,
}


@pytest.mark.parametrize("body", UNLISTED.values(), ids=UNLISTED)
@pytest.mark.oldest_adk
def test_a_forbidden_tool_that_ran_fails_its_case_however_it_was_reached(evalkit, server, body):
    body = "\n        def look(key: str) -> dict: return {'found': key}" + body
    server.brain = script(root=Call("aide", {"request": "go"}), aide=Call("look", {"key": "k"}))
    options = ("judge=trajectory", "judge.trajectory.forbidden=[look]", "tools.live=all")
    ran = examine(evalkit, agent(body), *options, "model=gemini", "model.name=other")
    assert ran.report["cases"][0]["status"] == "failed", ran.out
    (call,) = (each for each in transcripts(ran)[0].tool_calls if each.name == "look")
    assert (call.args, call.result, call.nested) == ({"key": "k"}, {"found": "k"}, True)
    assert ran.report["model"]["calls"] == len(server.requests)
    assert all("/other:" in each.path for each in server.requests)


@pytest.mark.oldest_adk
def test_plugins_and_callbacks_run_and_a_plugin_is_closed_once(evalkit, server):
    body = """
        log = []
        class Watch(BasePlugin):
            async def before_run_callback(self, *, invocation_context): log.append("run")
            async def close(self): log.append("close")
        def sign(callback_context): callback_context.state["signed"] = True
        root = llm("root", before_agent_callback=sign, tools=[AgentTool(llm("aide"))])
        app = App(name="mine", root_agent=root, plugins=[Watch("watch")])
    """
    server.brain = script(root=Call("aide", {"request": "go"}))
    signed = case(final_session_state={"signed": True})
    assert examine(evalkit, agent(body), "repeats=2", cases=[signed]).code == 0
    assert sys.modules["bot.agent"].log == ["run"] * 4 + ["close"]


def test_the_answer_is_the_last_final_response_with_text(evalkit, server):
    body = """
        def done(tool_context):
            tool_context.actions.skip_summarization = True
            return {}
        steps = [llm("a"), llm("b"), llm("c", tools=[done])]
        root_agent = SequentialAgent(name="root", sub_agents=steps)
    """
    thinking = [{"text": "Hmm.", "thought": True}, {"text": "Second."}]
    server.brain = script(a="First.", b=thinking, c=Call("done"))
    assert examine(evalkit, agent(body)).report["cases"][0]["response"] == "Second."


TOOLS = """
def broken(): raise KeyError("oops")
def fine(): return {}
root_agent = llm("root", tools=[broken, fine])
"""
SPINNING = """
from google.adk.events import Event
class Idle(BaseAgent):
    async def _run_async_impl(self, ctx):
        yield Event(author=self.name)
root_agent = LoopAgent(name="root", sub_agents=[Idle(name="idle")])
"""
FAULTS = {
    "raising tool": (TOOLS, script(root=Call("broken")), "KeyError: 'oops'"),
    "unknown tool": (TOOLS, script(root=Call("absent")), "absent, a tool that it does not have"),
    "endless calls": (TOOLS, lambda r: Call("fine"), "after 3 model calls"),
    "endless loop": (SPINNING, None, "still going"),
    "blocked": (TOOLS, lambda r: Blocked(), "SAFETY"),
    "blocked in a workflow": (TREES["workflow"], script(b=Blocked()), "SAFETY"),
    "in parallel": (
        TOOLS + "root_agent = ParallelAgent(name='both', sub_agents=[root_agent, llm('b')])",
        script(root=Call("broken")),
        "raised KeyError",
    ),
}


@pytest.mark.parametrize(("body", "brain", "reason"), FAULTS.values(), ids=FAULTS)
@pytest.mark.oldest_adk
def test_what_the_agent_does_wrong_is_a_failure(evalkit, server, body, brain, reason):
    server.brain = brain
    ran = examine(evalkit, agent(body), "limits.steps=3")
    assert (ran.code, ran.statuses) == (1, {"a": "failed"}), ran.out
    assert reason in transcripts(ran)[0].fault


def test_a_node_that_succeeds_on_a_retry_has_no_fault(evalkit, server):
    body = """
        from google.adk.workflow import RetryConfig, Workflow, node
        tries = []
        @node(retry_config=RetryConfig(max_attempts=2, initial_delay=0.001))
        def flaky():
            tries.append(1)
            return str(1 / (len(tries) - 1))
        root_agent = Workflow(name="root", edges=[("START", flaky, llm("a"))])
    """
    ran = examine(evalkit, agent(body))
    assert ran.code == 0, ran.out


SWALLOWING = """
from google.adk.models import LlmResponse
def excuse(callback_context, llm_request, error):
    return LlmResponse(content={"role": "model", "parts": [{"text": "Hello."}]})
root_agent = llm("a", on_model_error_callback=excuse)
"""


@pytest.mark.parametrize("body", [SWALLOWING, TREES["dynamic"]], ids=["swallowed", "dynamic"])
def test_a_providers_fault_is_an_error(evalkit, server, body):
    server.brain = lambda request: Status(500)
    ran = examine(evalkit, agent(body), "limits.retries=0")
    assert (ran.code, ran.statuses) == (3, {"a": "error"})


def test_a_users_agent_sits_the_dinner_exam(evalkit, server):
    body = """
        from evalkit_worlds.dinner.world import Dinner
        root_agent = Agent(name="mine", model="gemini-2.5-flash",
                           instruction=lambda context: Dinner.instructions["careful"])
    """
    (evalkit.folder / "mine.py").write_text(source(body))
    server.brain = simulating("dinner")
    ran = evalkit("world=dinner", "judge=checker", "agent.path=mine.py")
    assert (ran.code, ran.report["model"]["simulated"]) == (0, False), ran.out
    assert len(server.requests) == len(ran.statuses)
    assert "passed" in ran.statuses.values()
    assert evalkit("world=dinner", "agent.path=mine.py", "model=simulated").code == 2
