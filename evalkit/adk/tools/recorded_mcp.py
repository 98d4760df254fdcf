"""An MCP server's tools in a replay, with no server. Importing this needs the `mcp` package."""

from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.tools import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.mcp_tool import McpTool, McpToolset
from mcp.types import Tool

from evalkit.adk.tools import adk_private

__all__ = ["McpToolset", "RecordedMcpToolset"]


class RecordedMcpToolset(BaseToolset):
    def __init__(self, toolset: McpToolset, listing: list[dict[str, Any]]) -> None:
        super().__init__(tool_filter=toolset.tool_filter, tool_name_prefix=toolset.tool_name_prefix)
        self._toolset = toolset
        no_server: Any = None
        self._tools = [
            McpTool(
                mcp_tool=Tool.model_validate(each),
                mcp_session_manager=no_server,
                require_confirmation=toolset.require_confirmation,
                **adk_private.read_mcp_options(toolset),
            )
            for each in sorted(listing, key=lambda each: each["name"])  # as `McpToolset` does
        ]

    async def get_tools(self, readonly_context: ReadonlyContext | None = None) -> list[BaseTool]:
        return [tool for tool in self._tools if self._is_tool_selected(tool, readonly_context)]

    async def process_llm_request(self, **arguments: Any) -> None:
        await self._toolset.process_llm_request(**arguments)
