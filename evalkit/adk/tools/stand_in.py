"""Gives an answer in place of a tool's body, after the checks that ADK makes before that body.

The checks are made by a new `FunctionTool` that has never seen the real function, so that no
change in ADK can make them run it.
"""

import inspect
from typing import Any

from google.adk.tools import BaseTool, FunctionTool, ToolContext

from evalkit.adk.tools import adk_private
from evalkit.adk.tools.interception import Body


async def stand_in(
    tool: BaseTool, args: dict[str, Any], context: ToolContext | None, answer: Body
) -> Any:
    if context is None:
        return await answer()

    async def confirm_and_answer() -> Any:
        if await tool.check_require_confirmation(args, context):
            return await _run(_make_tool(tool.name, [], answer, confirm=True), {}, context)
        return await answer()

    if isinstance(tool, FunctionTool) and type(tool).run_async is FunctionTool.run_async:
        parameters = adk_private.read_parameters(tool)
        if parameters and not _is_plainly_valid(args, parameters):
            return await _run(_make_tool(tool.name, parameters, confirm_and_answer), args, context)
    return await confirm_and_answer()


def _is_plainly_valid(args: dict[str, Any], parameters: list[inspect.Parameter]) -> bool:
    """Most calls are, and need no tool built to check them."""
    return all(
        each.annotation in (each.empty, type(args[each.name]))
        if each.name in args
        else each.default is not each.empty
        for each in parameters
    )


def _make_tool(
    name: str, parameters: list[inspect.Parameter], answer: Body, *, confirm: bool = False
) -> FunctionTool:
    async def function(*_: object, **__: object) -> Any:
        return await answer()

    function.__name__ = name
    function.__annotations__ = {
        each.name: each.annotation for each in parameters if each.annotation is not each.empty
    }
    vars(function)["__signature__"] = inspect.Signature(parameters)
    return FunctionTool(function, require_confirmation=confirm)


async def _run(tool: FunctionTool, args: dict[str, Any], context: ToolContext) -> Any:
    # Through the class, since the call is intercepted already.
    return await FunctionTool.run_async(tool, args=args, tool_context=context)
