"""`adk web` for one agent, with evalkit's models and under its rules for tools."""

import asyncio
from pathlib import Path

from google.adk.apps import App
from google.adk.cli.fast_api import get_fast_api_app
from google.adk.cli.utils.base_agent_loader import BaseAgentLoader
from starlette.types import Receive, Scope, Send

from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.adk.tools.calls import ToolCalls
from evalkit.adk.tools.live import open_live_tools
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.core.case import Case


class AdkWeb:
    def __init__(self, app: App, folder: Path) -> None:
        """Chats are kept in `folder`, so that they go on when this is built anew after an edit."""
        (empty := folder / "agents").mkdir(exist_ok=True)  # where ADK finds no agent or service
        self.serve = get_fast_api_app(
            agents_dir=str(empty),
            agent_loader=_OneAgent(app),
            session_service_uri=f"sqlite:///{folder / 'sessions.db'}",
            artifact_service_uri=(folder / "artifacts").as_uri(),
            use_local_storage=False,
            web=True,
        )
        self._alone = asyncio.Lock()

    async def serve_turn(
        self, policy: ToolPolicy, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Serves a request that runs the agent, as if it were an attempt at a case."""
        async with self._alone:
            with open_live_tools(policy.options), AttemptContext(fresh=True) as attempt:
                async with ToolCalls(policy, Case(id="adk web", turns=[]), attempt).answering():
                    await self.serve(scope, receive, send)


class _OneAgent(BaseAgentLoader):
    """ADK's own loader imports whichever module a request names."""

    def __init__(self, app: App) -> None:
        self._app = app

    def load_agent(self, agent_name: str) -> App:
        if agent_name != self._app.name:
            raise ValueError(f"The only agent here is {self._app.name}.")
        return self._app

    def list_agents(self) -> list[str]:
        return [self._app.name]
