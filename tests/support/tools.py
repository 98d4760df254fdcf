"""An agent whose tools leave a mark when they run, and a model that calls what it is told to."""

import json
import re

from evalkit.store.folder import RunFolder
from support.own import examine, source
from support.server import Call

TOOLS = '''
from google.adk.tools import FunctionTool, LongRunningFunctionTool, ToolContext

def mark(what):
    with open("ran.log", "a") as log:
        print(what, file=log)

def find(order: str) -> dict:
    """Looks an order up."""
    mark(f"find {order}")
    return {"status": "real"}

def refund(order: str, amount: int = 0) -> dict:
    """Pays an order back."""
    mark(f"refund {order}")
    return {"refunded": "really"}
'''

MCP_SERVER = """
try:
    from mcp.server.fastmcp import FastMCP as Server
except ImportError:
    from mcp.server.mcpserver import MCPServer as Server

def mark(what):
    with open("ran.log", "a") as log:
        print(what, file=log)

server = Server("bank")

@server.tool()
def pay(order: str) -> str:
    mark(f"pay {order}")
    return "paid"

@server.tool()
def balance() -> int:
    mark("balance")
    return 12

mark("started")
server.run()
"""

MCP_TOOLSET = """
import sys
from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams

command = {"command": sys.executable, "args": ["server.py"]}
bank = McpToolset(
    connection_params=StdioConnectionParams(server_params=command, timeout=120),
    errlog=sys.__stderr__,
    tool_name_prefix="bank",
    require_confirmation=lambda order="": order == "big",
)
"""


def obey(request):
    """Each line of the message is a step of calls, such as `find {"order": "A"} & refund {}`.

    After the last it answers with the results that it was given.
    """
    turns = [n for n, each in enumerate(request.contents) if _script(each)]
    if not turns:
        return "Hello."
    steps, since = _script(request.contents[turns[-1]]), request.contents[turns[-1] :]
    made = sum(any("functionCall" in part for part in each["parts"]) for each in since)
    if made < len(steps):
        calls = [_call(each) for each in steps[made].split(" & ")]
        return [{"functionCall": {"name": call.name, "args": call.args}} for call in calls]
    parts = (part for each in since for part in each["parts"] if "functionResponse" in part)
    return "Hello. " + json.dumps([part["functionResponse"]["response"] for part in parts])


def _script(content):
    text = content["parts"][0].get("text", "") if content["role"] == "user" else ""
    return [line for line in text.splitlines() if re.match(r"\w+ \{", line)]


def _call(text):
    name, _, args = text.partition(" ")
    return Call(name, json.loads(args))


def step(name, /, **args):
    return f"{name} {json.dumps(args)}"


def tool_case(name, *steps, calls=(), recorded=(), then=(), **ours):
    """`then` holds the parts of later messages. It passes unless it breaks down."""
    turn = {
        "user_content": {"parts": [{"text": "\n".join([f"Case {name}.", *steps])}]},
        "intermediate_data": {"tool_uses": list(calls), "tool_responses": list(recorded)},
    }
    later = [{"user_content": {"parts": [part]}} for part in then]
    return {"eval_id": name, "conversation": [turn, *later], "evalkit": ours}


def sit(evalkit, server, body, cases, *arguments, files=None, live="all"):
    if server:
        server.brain = obey
    files = {"bot/agent.py": source(TOOLS + body), "server.py": MCP_SERVER} | (files or {})
    return examine(evalkit, files, "judge=trajectory", *arguments, cases=cases, live=live)


def marks(evalkit):
    """What has really run since this was last asked."""
    log = evalkit.folder / "ran.log"
    lines = log.read_text().splitlines() if log.exists() else []
    log.unlink(missing_ok=True)
    return sorted(lines)


def by_case(ran):
    history = RunFolder(ran.folder).history()
    return {each.case.id: each.transcript for each in history.attempts(history.main)}


def results(transcript):
    return [(c.result, c.stubbed) for c in transcript.tool_calls if not c.name.startswith("adk_")]


def flat(text):
    return " ".join(text.split())
