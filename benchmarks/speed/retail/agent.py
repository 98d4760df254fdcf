"""An agent with the shop's policy and its sixteen tools."""

from contextvars import ContextVar
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.tools import BaseTool, ToolContext
from google.genai import types

from retail.backend import Shop
from retail.tau import POLICY, TOOLS

shop: ContextVar[Shop] = ContextVar("shop")
"""The peers set this for each conversation. Under evalkit, `tools.backend` answers instead."""


class ShopTool(BaseTool):
    def __init__(self, function: dict[str, Any]) -> None:
        super().__init__(name=function["name"], description=function["description"])
        self._schema = function["parameters"]

    def _get_declaration(self) -> types.FunctionDeclaration:
        return types.FunctionDeclaration(
            name=self.name, description=self.description, parameters_json_schema=self._schema
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> str:
        return getattr(shop.get(), self.name)(**args)


root_agent = LlmAgent(
    name="retail",
    model="gemini-2.5-flash",
    instruction=POLICY,
    tools=[ShopTool(tool.get_info()["function"]) for tool in TOOLS.values()],
)
