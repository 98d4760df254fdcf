"""Names the tool, callback, plugin, agent or node in which an attempt crashed."""

import functools
import inspect
from types import CodeType, FrameType
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.tools import BaseTool, FunctionTool
from google.adk.workflow import BaseNode

from evalkit.adk.agents import tree
from evalkit.adk.models.unsendable import UnsendableResult
from evalkit.adk.tools.backend import name_raiser
from evalkit.core import crashes
from evalkit.core.transcript import Crash


def report_crash(error: BaseException, app: App) -> tuple[str, Crash]:
    """The sentence for the transcript's `fault`, and the record beside it."""
    parts = tree.parts(app.root_agent)
    if isinstance(cause := crashes.find_cause(error), UnsendableResult):
        crash = Crash(type=type(cause).__name__, site=f"tool {cause.tool}")
        if code := _find_tool_code(cause.tool, parts):
            crash.file, crash.line = crashes.shorten_path(code.co_filename), code.co_firstlineno
        said = f"A tool's result cannot be sent to the model: {cause}"
        return f"{said} ({crashes.name_place(crash)}). Return only what JSON can hold.", crash
    callbacks = _name_callbacks(parts)
    crash = crashes.locate(error, lambda frame: callbacks.get(frame.f_code) or _name_part(frame))
    if method := name_raiser(cause):
        return f"The backend's {method} raised {crashes.explain(error, crash)}", crash
    return f"The agent raised {crashes.explain(error, crash)}", crash


def _name_part(frame: FrameType) -> str | None:
    """ADK runs each part of an app through a method of that part."""
    owner, method = frame.f_locals.get("self"), frame.f_code.co_name
    if isinstance(owner, BasePlugin):
        return f"{method} of the plugin {owner.name}" if method.endswith("_callback") else None
    if isinstance(owner, BaseTool | BaseNode) and (name := getattr(owner, "name", None)):
        if isinstance(owner, BaseTool):
            return f"tool {name}"
        return f"{'agent' if isinstance(owner, BaseAgent) else 'node'} {name}"
    # ADK reads a tool's result after the tool has returned, and a circular one breaks it there.
    in_adk = str(frame.f_globals.get("__name__")).startswith("google.adk.flows.")
    tool = frame.f_locals.get("tool")
    return f"tool {tool.name}" if in_adk and isinstance(tool, BaseTool) else None


def _name_callbacks(parts: list[Any]) -> dict[CodeType, str]:
    """Callbacks and instruction functions are plain functions, known only by their code."""
    sites: dict[CodeType, str] = {}
    for agent in (part for part in parts if isinstance(part, BaseAgent)):
        for field, value in vars(agent).items():
            if not field.endswith(("_callback", "instruction")):
                continue
            for code in filter(None, map(_code_of, value if isinstance(value, list) else [value])):
                name = code.co_qualname.rpartition("<locals>.")[2]
                if sites.setdefault(code, f"{field} {name}") != f"{field} {name}":
                    sites[code] = f"callback {name}"  # one function serves as several
    return sites


def _find_tool_code(name: str, parts: list[Any]) -> CodeType | None:
    for tool in (tool for part in parts if isinstance(part, LlmAgent) for tool in part.tools):
        function = tool.func if isinstance(tool, FunctionTool) else tool
        if getattr(function, "__name__", None) == name:
            return _code_of(function)
    return None


def _code_of(function: Any) -> CodeType | None:
    while isinstance(function, functools.partial):
        function = function.func
    if not callable(function):
        return None
    function = inspect.unwrap(function)
    return getattr(function if inspect.isroutine(function) else function.__call__, "__code__", None)
