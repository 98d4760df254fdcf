"""Tells ADK's own plumbing from the tools that can act on the world.

It goes by where the code lives, never by a name, which any tool could take.
"""

from types import FunctionType
from typing import Literal

from google.adk.tools import BaseTool, FunctionTool
from google.adk.tools.agent_tool import AgentTool

from evalkit.adk.tools import adk_private

Kind = Literal["ordinary", "contained", "delegating"]
"""`delegating` is a transfer or an `AgentTool`, which always runs. `contained` is a tool of ADK's,
such as `exit_loop`, which runs unless it has a stub. `tools.live` decides about the rest."""


def classify(tool: BaseTool) -> Kind:
    body = type(tool).run_async
    if "run_async" in vars(tool) or not is_from_adk(body):
        return "ordinary"
    if isinstance(tool, AgentTool):
        return "delegating"
    code = tool.func if isinstance(tool, FunctionTool) else body
    module = _find_module(code)
    if module == adk_private.TRANSFER:
        return "delegating"
    homes = {module, f"{module}.{type(tool).__name__}"}
    if body is BaseTool.run_async:  # it has no body, and only adds to the request
        homes = {type(tool).__module__}
    return "ordinary" if homes.isdisjoint(adk_private.CONTAINED) else "contained"


def is_from_adk(code: object) -> bool:
    return _find_module(code).startswith("google.adk.")


def _find_module(code: object) -> str:
    """Not by a function's or an object's `__module__`, which `functools.wraps` copies."""
    if type(code) is FunctionType:
        return str(code.__globals__.get("__name__"))
    return (code if isinstance(code, type) else type(code)).__module__
