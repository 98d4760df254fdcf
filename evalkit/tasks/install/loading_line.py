"""The line of code that makes an agent load its installed instruction."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, MethodType, ModuleType

from google.adk.tools import BaseTool, FunctionTool
from google.adk.tools.agent_tool import AgentTool

from evalkit.adk.agents.inventory import list_tools
from evalkit.adk.agents.tree import name_all_agents
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.core.text_ids import TextId
from evalkit.reports.console import shortest

_READ = "read_text(encoding='utf-8').strip()"
_TOOLSET = """\
class Described({kind}):
    async def get_tools(self, readonly_context=None):
        tools = await super().get_tools(readonly_context)
        for tool in tools:
            if tool.name == {tool!r}:
                tool.description = {text}
        return tools"""


def describe(name: str, path: Path, agent: AgentUnderTest | None) -> Iterator[str]:
    target = TextId.parse(name)
    tool = _find_tool(target, agent)
    module = agent and (_find_home(tool, agent) or _find_module(target.agent, agent))
    if module:
        source = Path(str(module.__file__)).resolve()
        where = f"in {shortest(source)}"
        place = f"(Path(__file__).parent / {_relative(path, source.parent)!r})"
    else:
        where, place = "from this folder", f"Path({_relative(path, Path.cwd())!r})"
    text, function = f"{place}.{_READ}", name_function(name, agent)
    if target.kind == "tool":
        how, code = _load_description(target, tool, agent, text)
    else:
        how = f"in the agent {target.agent}"
        code = f"{target.kind}={text}{f' or {function}' if function else ''},"
    yield f"Load it {how}, {where}, with Path from pathlib:"
    yield from (f"    {line}" for line in code.splitlines())
    if function:
        yield f"Keep {function}: a rollback empties the file, and the agent returns to it."
    if module and agent and agent.folder and not path.parent.resolve().is_relative_to(agent.folder):
        yield "The file is outside the agent's folder, so deploy it as well."


def name_function(name: str, agent: AgentUnderTest | None) -> str | None:
    """What the agent's file calls its instruction, if that is a function with a name there."""
    if not (agent and name in agent.agents and (module := _find_module(name, agent))):
        return None
    instruction = agent.agents[name].instruction
    names = (key for key, value in vars(module).items() if value is instruction)
    return None if isinstance(instruction, str) else next(names, None)


def _load_description(
    target: TextId, tool: BaseTool | None, agent: AgentUnderTest | None, text: str
) -> tuple[str, str]:
    """Where the code goes, and the code. Each kind of tool keeps its description elsewhere."""
    if isinstance(tool, AgentTool):
        return f"in the agent {tool.agent.name}", f"description={text},"
    if function := _find_function(tool):
        name = function.__qualname__.rpartition("<locals>.")[2]
        return f"right below the definition of {name.partition('.')[0]}", f"{name}.__doc__ = {text}"
    toolsets = list_tools(agent.app).toolsets if agent and not tool else []
    if not (own := [each.toolset for each in toolsets if each.agent == target.agent]):
        return f"as the description of {target.tool} (of a function, as its __doc__)", text
    prefixed = [each for each in own if target.tool.startswith(f"{each.tool_name_prefix}_")]
    kinds = {type(each).__name__ for each in prefixed or own}
    name = target.tool.removeprefix(f"{prefixed[0].tool_name_prefix}_" if prefixed else "")
    code = _TOOLSET.format(kind=kinds.pop() if len(kinds) == 1 else "...", tool=name, text=text)
    return f"in a subclass of the toolset (if {name} is a function, set its __doc__ instead)", code


def _find_tool(target: TextId, agent: AgentUnderTest | None) -> BaseTool | None:
    tools = list_tools(agent.app).tools if agent and target.tool else []
    return next((e.tool for e in tools if (e.agent, e.name) == (target.agent, target.tool)), None)


def _find_function(tool: BaseTool | None) -> FunctionType | MethodType | None:
    function = tool.func if isinstance(tool, FunctionTool) else None
    return function if isinstance(function, FunctionType | MethodType) else None


def _find_home(tool: BaseTool | None, agent: AgentUnderTest) -> ModuleType | None:
    """The module that defines a tool, if it is one of the agent's own."""
    if isinstance(tool, AgentTool):
        return _find_module(tool.agent.name, agent)
    module = sys.modules.get(function.__module__) if (function := _find_function(tool)) else None
    return module if _find_own_file(module, agent) else None


def _find_own_file(module: object, agent: AgentUnderTest) -> str | None:
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    inside = file and file.startswith(f"{agent.folder}{os.sep}") and "site-packages" not in file
    return file if inside else None


def _find_module(name: str, agent: AgentUnderTest) -> ModuleType | None:
    """The module that builds the agent of that name, rather than one that imports it."""
    naming = re.compile(rf"""\bname\s*=\s*["']{re.escape(name)}["']""")
    wanted = name_all_agents(agent.app.root_agent).get(name)
    found = []
    for module in list(sys.modules.values()) if agent.folder and wanted else ():
        if file := _find_own_file(module, agent):
            names_it = bool(naming.search(Path(file).read_text("utf-8", "replace")))
            holds_it = any(value is wanted for value in vars(module).values())
            stem = Path(file).stem
            if names_it or holds_it or stem == "agent":
                found.append(((names_it, holds_it, stem != "__init__"), module))
    return max(found, key=lambda each: each[0])[1] if found else None


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder)).as_posix()
