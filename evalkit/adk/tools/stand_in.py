"""Gives an answer in place of a tool's body, after the checks that ADK makes before that body.

The checks are made by a new `FunctionTool` or node that has never seen the real function, so that
no change in ADK can make them run it.
"""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from google.adk.tools import BaseTool, FunctionTool, ToolContext
from google.adk.workflow import FunctionNode

from evalkit.adk.tools import adk_private

Body = Callable[[], Awaitable[Any]]


class CheckingTool(FunctionTool):
    """Has a real tool's name and parameters, but its function is evalkit's."""


async def stand_in(
    tool: BaseTool, args: dict[str, Any], context: ToolContext | None, answer: Body
) -> Any:
    if context is None:
        return await answer()
    if node := adk_private.get_function_node(tool):
        return await adk_private.run_as_tool(_make_node(node, answer), tool.name, args, context)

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
    return CheckingTool(_make_function(name, parameters, answer), require_confirmation=confirm)


def _make_node(node: FunctionNode, answer: Body) -> FunctionNode:
    confirm = getattr(node, "require_confirmation", False)  # which older ADKs lack
    newer: dict[str, Any] = {"require_confirmation": confirm} if confirm else {}
    twin = FunctionNode(
        func=_make_function(node.name, adk_private.read_node_parameters(node), answer),
        name=node.name,
        parameter_binding="node_input",
        rerun_on_resume=node.rerun_on_resume,
        **newer,
    )
    twin.input_schema = node.input_schema
    return twin


def _make_function(
    name: str, parameters: list[inspect.Parameter], answer: Body
) -> Callable[..., Awaitable[Any]]:
    async def function(*_: object, **__: object) -> Any:
        return await answer()

    function.__name__ = name
    function.__annotations__ = {
        each.name: each.annotation for each in parameters if each.annotation is not each.empty
    }
    vars(function)["__signature__"] = inspect.Signature(parameters)
    return function


async def _run(tool: FunctionTool, args: dict[str, Any], context: ToolContext) -> Any:
    # Through the class, since the call is intercepted already.
    return await FunctionTool.run_async(tool, args=args, tool_context=context)
