"""Which of an agent's tools and agents an exam reached."""

from collections import Counter
from typing import Any

from pydantic import BaseModel

from evalkit._util.adk_private import FRAMEWORK_CALLS
from evalkit.core.transcript import ModelCall, Transcript

_NO_TOOLS = {*FRAMEWORK_CALLS, "transfer_to_agent"}
"""A transfer shows as the agent that it reaches."""


class Roster(BaseModel):
    """The parts of an agent whose use a transcript would show, so that none there means none."""

    tools: list[str] = []
    agent_tools: list[str] = []
    """Those of them that are agents."""
    agents: dict[str, list[str]] = {}
    """One with no model may leave no trace itself, and has the names of the agents within it."""
    with_toolsets: list[str] = []
    """The agents whose other tools are known only from what their model is offered."""


class Coverage:
    """With no roster it counts what it sees, and lists no zero."""

    def __init__(self, roster: Roster | None) -> None:
        self._has_roster = roster is not None
        self._roster = roster or Roster()
        self._offered: dict[str, list[dict[str, Any]]] = {}
        self.tools = Counter(dict.fromkeys(self._roster.tools, 0))
        """Calls, whatever answered them."""
        self.agents = Counter(dict.fromkeys(self._roster.agents, 0))
        """Attempts."""

    def add(self, transcript: Transcript) -> None:
        reached = {name for turn in transcript.turns for name in turn.other_agents}
        for reply in transcript.model_calls:
            reached.add(reply.agent)
            if self._has_roster:
                self._note_offer(reply)
        for call in transcript.tool_calls:
            is_made_up = self._has_roster and not call.nested and call.name not in self.tools
            if call.name not in _NO_TOOLS and not is_made_up:
                self.tools[call.name] += 1
            if call.name in self._roster.agent_tools:
                reached.add(call.name)
        reached.update([name for name, own in self._roster.agents.items() if reached & {*own}])
        self.agents.update(sorted(reached - {""}))

    def _note_offer(self, reply: ModelCall) -> None:
        if reply.tools is None or reply.tools == self._offered.get(reply.agent):
            return
        self._offered[reply.agent] = reply.tools
        for tool in reply.tools:
            for declared in tool.get("function_declarations") or ():
                if declared["name"] not in _NO_TOOLS:
                    self.tools.setdefault(declared["name"], 0)

    @property
    def unused_tools(self) -> list[str]:
        return [name for name, calls in self.tools.items() if not calls]

    @property
    def unreached_agents(self) -> list[str]:
        return [name for name, attempts in self.agents.items() if not attempts]

    @property
    def caveat(self) -> str:
        """What the counts leave out, if anything."""
        if not self._has_roster:
            return "The run has no list of its tools and agents, so unused ones are missing."
        unasked = [name for name in self._roster.with_toolsets if name not in self._offered]
        return f"The tools in the toolsets of {', '.join(unasked)} are missing." if unasked else ""

    def summarise(self) -> dict[str, Any]:
        """The JSON report's `coverage`."""
        counts = {"tools": dict(self.tools), "agents": dict(self.agents)}
        return counts | ({"caveat": self.caveat} if self.caveat else {})
