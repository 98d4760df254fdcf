"""A transcript: everything that happened in one attempt, as plain data."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, Field

from evalkit.core.changes import Change
from evalkit.core.probe import Stressed
from evalkit.core.unseen import Unseen
from evalkit.core.usage import add_costs

Stubbed = Literal["stub", "recording", "backend", "cache"]

UNSTUBBABLE_CALL = "UnstubbableCall"
"""The `Crash.type` of a tool call that was made in a way which no stub can answer."""

MISSING_STUB = "MissingStub"
"""The `Crash.type` of an attempt that ended at a call which may not run and has no stub."""

TOOL_TIMEOUT = "ToolTimeout"
"""The `Crash.type` of an attempt that ended at a call which outlasted `tools.timeout`."""


class ToolCall(BaseModel):
    name: str
    args: dict[str, Any] = {}
    result: Any = None
    agent: str = ""
    nested: bool = False
    """Made by an agent inside an `AgentTool`."""
    stubbed: Stubbed | None = None
    """What answered in place of the tool's body, if anything did."""
    transient: bool = Field(default=False, exclude_if=lambda value: not value)
    """A stub with `times` or a probe made it fail, so it counts as no call and may be retried."""
    seconds: float | None = None
    """That the tool's own body took. `None` where it did not run, or was not timed."""
    started: float = 0
    ended: float = 0

    @property
    def refused(self) -> bool:
        """Whether its result is an error."""
        if isinstance(self.result, dict):
            return bool(self.result.get("error")) or self.result.get("status") == "error"
        return isinstance(self.result, str) and self.result.lower().startswith("error")


class ModelCall(BaseModel):
    model: str
    agent: str = ""
    text: str = ""
    """What the model said, without its thoughts."""
    instruction: str = ""
    """The system instruction as it was sent, with state filled in and ADK's additions."""
    tools: list[dict[str, Any]] | None = None
    """What the model was offered, as google-genai `Tool`s. `None` where the request is unknown."""
    grounding: dict[str, Any] | None = None
    """The reply's `GroundingMetadata`: the sources of a built-in tool such as Google Search."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """`None` where it is unknown. A reply from the cache has the cost that it would have had."""
    cached: bool = False
    waited: float = 0
    """Seconds from `started` to the try that was answered: in evalkit's queue, and on retries."""
    blocked: float = 0
    """Seconds for which another attempt's tool held the event loop as the reply came in."""
    started: float = 0
    ended: float = 0


class Exchange(BaseModel):
    """One message of the user's and all that the agent did about it."""

    user: str
    response: str = ""
    """The last final answer. `said` has all that the user was told."""
    messages: list[str] = []
    """Kept only where there is more than `response`. Read them through `said`."""
    speakers: list[str] = Field(default=[], exclude_if=lambda value: not value)
    """The agent behind each text of `said`, where that is known. Read them through `lines`."""
    tool_calls: list[ToolCall] = []
    model_calls: list[ModelCall] = []
    other_agents: list[str] = Field(default=[], exclude_if=lambda value: not value)
    """Those that took part with no model call, as when a callback answers for one."""

    @property
    def said(self) -> list[str]:
        """Every text that the user would see, in order: from any agent, and beside a tool call."""
        return self.messages or ([self.response] if self.response else [])

    @property
    def lines(self) -> list[tuple[str, str]]:
        """Each text of `said` after the agent that said it, or "" if that is unknown."""
        if len(self.speakers) == len(self.said):
            return list(zip(self.speakers, self.said, strict=True))
        authors = {call.text: call.agent for call in self.model_calls}
        return [(authors.get(text, ""), text) for text in self.said]

    def keep_said(self, texts: Iterable[str]) -> None:
        """Call it once `response` is set."""
        kept = [text for text in texts if text.strip()]
        self.messages = [] if kept == [self.response] else kept


class Crash(BaseModel):
    """An exception that ended an attempt. Its type and site are its kind, which stays the same
    when the message changes or the code moves."""

    type: str
    """The exception's class, such as `KeyError`."""
    site: str = ""
    """What was running, such as `tool refund` or `before_tool_callback guard`. Empty if unknown."""
    file: str = ""
    """With `line`, the last place in the user's own code that the exception passed."""
    line: int = 0


class Transcript(BaseModel):
    turns: list[Exchange] = []
    """Fewer than the case has, where a fault or an error cut the attempt short."""
    state: dict[str, Any] = {}
    """The session's final state."""
    changes: list[Change] | None = None
    """What the attempt did to its backend, as a JSON Patch. `None` where that was not seen."""
    unseen: Unseen = {}
    """What a remote agent's protocol did not show. It may have happened all the same."""
    stressed: Stressed | None = Field(default=None, exclude_if=lambda value: not value)
    """Set where the case's probe has met a call."""
    fault: str | None = None
    """What the agent did wrong that ended the attempt: a failure."""
    error: str | None = None
    """What went wrong around the agent: no verdict can be given."""
    crash: Crash | None = None
    """Set where `fault` or `error` tells of an exception in the user's code."""
    started: float = 0
    latency: float = 0
    """Seconds from start to end. `agent_seconds` is the agent's part of them."""
    waited: float = 0
    """The part that was not the agent's: queues, pacing, failed tries and a simulated user."""
    blocked: float = 0
    """The part in doubt: other attempts' tools held the event loop as this one's calls ended."""

    @property
    def agent_seconds(self) -> float:
        """How long the agent took. It may have been up to `blocked` longer."""
        return max(0, self.latency - self.waited - self.blocked)

    @property
    def cached(self) -> bool:
        """Whether a reply or a tool's result came from the cache, and so took no time."""
        replies = (call.cached for call in self.model_calls)
        return any(replies) or any(call.stubbed == "cache" for call in self.tool_calls)

    @property
    def response(self) -> str:
        """The agent's last answer."""
        return self.turns[-1].response if self.turns else ""

    @property
    def said(self) -> list[str]:
        """Every text that the user would see, in all turns."""
        return [text for turn in self.turns for text in turn.said]

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [call for turn in self.turns for call in turn.tool_calls]

    @property
    def model_calls(self) -> list[ModelCall]:
        return [call for turn in self.turns for call in turn.model_calls]

    @property
    def cost(self) -> float | None:
        """Of the agent's model calls. `None` if that of any is unknown."""
        costs = [call.cost for call in self.model_calls]
        return None if "cost" in self.unseen else add_costs(costs)
