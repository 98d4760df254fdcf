"""A target that is no agent in this process needs nothing but the interface."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from google.adk.events import Event

from evalkit import Case, Turn
from evalkit.adk.agents.attempt import Player
from evalkit.adk.agents.target import AgentFault, AttemptError
from evalkit.adk.agents.user import FixedUser
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.adk.tools.live import open_live_tools
from evalkit.adk.tools.policy import ToolPolicy


class Echo:
    name, unseen = "echo", {}
    id, earlier_events = "session", ()
    sent, is_open = 0, False

    @asynccontextmanager
    async def open(self, case):
        self.is_open = True
        try:
            yield self
        finally:
            self.is_open = False

    async def send(self, message):
        self.sent += 1
        yield Event(author="echo", content={"role": "model", "parts": message.parts})
        if kind := {"crash": AgentFault, "cut": AttemptError}.get(message.parts[0].text):
            raise kind("Why.")

    async def read_state(self):
        return {"sent": self.sent}


@pytest.mark.parametrize(
    ("second", "turns", "fault", "error"),
    [("b", 3, None, None), ("crash", 2, "Why.", None), ("cut", 2, None, "Why.")],
)
def test_a_conversation_is_held_and_its_session_closed(second, turns, fault, error):
    target, policy, said = Echo(), ToolPolicy(), ["a", second, "c"]
    play = Player(target, lambda case: FixedUser(case.turns), policy, steps=5)

    async def attempt():
        with open_live_tools(policy.options), AttemptContext():
            return await play(Case(id="a", turns=[Turn(user=each) for each in said]))

    found = asyncio.run(attempt())
    assert (found.said, found.state) == (said[:turns], {"sent": turns})
    assert (found.fault, found.error, target.is_open) == (fault, error, False)
