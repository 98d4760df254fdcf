"""Who acted in an attempt, what each could have called, and whom a case is meant for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from evalkit.core.case import ExpectedCall
from evalkit.core.text_ids import TextId
from evalkit.core.transcript import Exchange, ToolCall

TRANSFER = "transfer_to_agent"


class Team:
    """An app's agents and their tools, as the names of its texts tell them."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.agents: set[str] = set()
        self._owners: dict[str, set[str]] = defaultdict(set)
        for each in map(TextId.parse, texts):
            self.agents.add(each.agent)
            if each.kind == "tool":
                self._owners[each.tool].add(each.agent)

    def find_receiver(self, call: ExpectedCall | ToolCall) -> str:
        """The agent that a call hands the work to, by a transfer or as an `AgentTool`."""
        if call.name == TRANSFER:
            return str(call.args.get("agent_name", ""))
        return call.name if call.name in self.agents else ""

    def find_needed(self, call: ExpectedCall) -> str:
        """The agent that an expected call cannot do without: its receiver, or its only owner."""
        return self.find_receiver(call) or only(self._owners.get(call.name, ()))


class Route:
    """Of some turns of an attempt."""

    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        self.turns = len(exchanges)
        model_calls = [call for each in exchanges for call in each.model_calls]
        calls = [call for each in exchanges for call in each.tool_calls]
        self.tools = list(dict.fromkeys(call.name for call in calls))
        acting = [call.agent for call in model_calls] + [call.agent for call in calls]
        self.agents = list(filter(None, dict.fromkeys(acting)))
        """Those that acted, in order."""
        self.speakers = {call.agent for call in model_calls if call.text.strip()}
        self.choices: dict[str, set[str]] = {}
        """The tools and agents that each was offered. A remote agent's are not known."""
        for call in model_calls:
            if call.tools is not None:
                self.choices.setdefault(call.agent, set()).update(list_choices(call.tools))

    def list_able(self, name: str) -> list[str]:
        """Those known to have been offered this tool, or a hand-off to this agent."""
        return [agent for agent in self.agents if name in self.choices.get(agent, ())]

    @property
    def could_only_speak(self) -> bool:
        return all(self.choices.get(agent) == set() for agent in self.agents)


def list_choices(tools: Iterable[dict[str, Any]]) -> Iterator[str]:
    """The names of the functions in a request, and of the agents that it may transfer to."""
    for declared in (each for tool in tools for each in tool.get("function_declarations", ())):
        yield declared["name"]
        if declared["name"] == TRANSFER:
            schema = declared.get("parameters_json_schema") or declared.get("parameters") or {}
            yield from schema.get("properties", {}).get("agent_name", {}).get("enum", ())


def only(names: Iterable[str]) -> str:
    """The one name, or nothing if there are none or several."""
    found = set(names)
    return found.pop() if len(found) == 1 else ""
