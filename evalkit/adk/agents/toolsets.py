"""Shares one toolset, such as an MCP server, between all the attempts of a run."""

from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.tools import BaseTool
from google.adk.tools.base_toolset import BaseToolset

from evalkit._util import adk_private, adk_version
from evalkit._util.errors import Exit, Halt, ProviderError, describe
from evalkit.adk.models import attempt_context
from evalkit.adk.tools.cache import ToolCache


class ToolsetError(ProviderError):
    """A toolset that worked has stopped working, which says nothing about the agent."""


class SharedToolset(BaseToolset):
    """Stands for the user's toolset, and does not close it.

    An `AgentTool` closes its agent's toolsets after every call, while other attempts use them.
    """

    def __init__(
        self, toolset: BaseToolset, agent: str, place: int, cache: ToolCache | None
    ) -> None:
        """`place` is the toolset's among the agent's tools."""
        # The user's toolset decides whether its tools are listed anew for each request.
        if adk_version.at_least("2.15"):
            super().__init__(disable_invocation_cache=True)
        else:
            super().__init__()
            setattr(self, adk_private.TOOLSET_CACHE, False)
        self._cache, self._place = cache, f"{agent} {place}"
        self._recalled = cache and cache.recall_toolset(self._place, toolset)
        self._toolset = self._recalled or toolset
        self._name = f"{type(toolset).__name__} of the agent {agent}"
        self._has_worked = False

    async def get_tools(self, readonly_context: ReadonlyContext | None = None) -> list[BaseTool]:
        try:
            tools = await self._toolset.get_tools_with_prefix(readonly_context)
        except Exception as error:
            cause = describe(error).rstrip(". :")
            attempt_context.current().failure = (
                ToolsetError(f"The {self._name} stopped working ({cause}).")
                if self._has_worked
                else Halt(
                    f"The {self._name} could not start ({cause}). "
                    "Check its command or address, and its timeout.",
                    Exit.BAD_INPUT,
                )
            )
            raise
        self._has_worked = True
        if self._cache and not self._cache.replay:
            self._cache.keep_listing(self._place, tools)
        return tools

    async def process_llm_request(self, **arguments: Any) -> None:
        # ADK swallows what `get_tools` raises, and would call the model without the tools.
        if isinstance(failure := attempt_context.current().failure, ToolsetError | Halt):
            raise failure
        await self._toolset.process_llm_request(**arguments)

    def get_auth_config(self) -> Any:
        return None if self._recalled else self._toolset.get_auth_config()
