import sys

import psutil
import pytest

from support.own import examine, source, speaker, transcripts
from support.server import Call

SERVER = """
import os
try:
    from mcp.server.fastmcp import FastMCP as Server
except ImportError:
    from mcp.server.mcpserver import MCPServer as Server

def note(word):
    with open("server.log", "a") as log:
        print(word, os.getpid(), file=log)

server = Server("sums")

@server.tool()
def add(a: int, b: int) -> int:
    return a + b

note("started")
server.run()
"""
AGENT = """
import sys
from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams

closings = []
class Sums(McpToolset):
    async def close(self):
        closings.append(1)
        await super().close()

command = {"command": sys.executable, "args": ["server.py"]}
params = StdioConnectionParams(server_params=command, timeout=120)
sums = Sums(connection_params=params, errlog=sys.__stderr__)
root_agent = llm("root", tools=[sums, AgentTool(llm("aide", tools=[sums]))])
"""


def think(request):
    if request.tool_result:
        return "Hello."
    if speaker(request) == "root":
        return Call("aide", {"request": "Add."})
    return Call("add", {"a": 20, "b": 22})


@pytest.mark.oldest_adk
def test_an_mcp_server_is_started_once_and_closed_once(evalkit, server):
    server.brain = think
    ran = examine(evalkit, {"bot/agent.py": source(AGENT), "server.py": SERVER}, "repeats=8")
    assert (ran.code, ran.report["counts"]["passed"]) == (0, 8), ran.out
    assert all("42" in str(each.tool_calls[1].result) for each in transcripts(ran))
    [started] = (evalkit.folder / "server.log").read_text().splitlines()
    assert not psutil.pid_exists(int(started.split()[1]))
    assert sys.modules["bot.agent"].closings == [1]


def test_an_mcp_server_that_cannot_start_is_bad_set_up(evalkit, server):
    body = AGENT.replace("sys.executable", "'./no-such-server'")
    ran = examine(evalkit, {"bot/agent.py": source(body)}, "repeats=3")
    assert (ran.code, ran.statuses, server.requests) == (2, {}, [])
    assert "The Sums of the agent root could not start" in ran.out


@pytest.mark.oldest_adk
def test_a_toolset_that_stops_working_is_an_error(evalkit, server):
    body = """
        from google.adk.tools.base_toolset import BaseToolset
        class Brittle(BaseToolset):
            lives = iter([[]])
            async def get_tools(self, readonly_context=None):
                return next(self.lives)
            async def close(self):
                raise OSError("stuck")
        root_agent = llm("root", tools=[Brittle()])
    """
    ran = examine(evalkit, {"bot/agent.py": source(body)}, "repeats=2", "concurrency=1")
    assert [case["status"] for case in ran.report["cases"]] == ["passed", "error"]
    assert "The Brittle of the agent root stopped working" in transcripts(ran)[1].error
    assert "Could not close Brittle: OSError: stuck" in ran.out


@pytest.mark.oldest_adk
def test_tools_that_change_within_a_turn_are_listed_again(evalkit, server):
    body = """
        from google.adk.tools import FunctionTool
        from google.adk.tools.base_toolset import BaseToolset
        def unlock(tool_context):
            tool_context.state["open"] = True
        def enter():
            return "inside"
        class Vault(BaseToolset):
            async def get_tools(self, readonly_context=None):
                self._use_invocation_cache = False
                return [FunctionTool(enter if readonly_context.state.get("open") else unlock)]
        root_agent = llm("root", tools=[Vault()])
    """
    steps = iter([Call("unlock", {}), Call("enter", {}), "Hello."])
    server.brain = lambda request: next(steps)
    [transcript] = transcripts(examine(evalkit, {"bot/agent.py": source(body)}))
    assert (transcript.fault, transcript.tool_calls[1].result) == (None, {"result": "inside"})
