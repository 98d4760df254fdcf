"""Plays cases to a running agent, at a bounded rate, and counts what became of them."""

import asyncio
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from google.genai import types

from evalkit.adk.agents.target import AgentFault
from evalkit.core.case import Case, Turn
from evalkit.remote.connection import Undelivered, shorten
from evalkit.remote.protocol import Handle, Protocol
from evalkit.remote.turn import TurnReader


@dataclass
class Delivery:
    """What became of one conversation."""

    case: str
    session: str | None = None
    answered: int = 0
    """How many of its messages."""
    failure: str | None = None


class Traffic:
    def __init__(self, remote: Protocol, rate: float, concurrency: int) -> None:
        self.conversations: list[Delivery] = []
        """Those that have ended."""
        self._remote = remote
        self._interval = 1 / rate
        self._concurrency = concurrency
        self._pacing = asyncio.Lock()
        self._next_message = 0.0

    async def play(self, cases: Sequence[Case], advance: Callable[[], None]) -> None:
        waiting = iter(cases)

        async def work() -> None:
            for case in waiting:
                self.conversations.append(await self._converse(case))
                advance()

        await asyncio.gather(*(work() for _ in range(min(self._concurrency, len(cases)))))

    async def _converse(self, case: Case) -> Delivery:
        """Nothing is sent twice: a tool may have run though its answer was lost."""
        delivery = Delivery(case.id)
        # A user of its own, unless the case names one, since `user:` state outlives a session.
        user = f"traffic-{uuid.uuid4().hex[:12]}" if case.user_id == "user" else case.user_id
        session = None
        try:
            for turn in case.turns:
                async with self._pacing:
                    await asyncio.sleep(self._next_message - time.monotonic())
                    self._next_message = time.monotonic() + self._interval
                session = session or await self._remote.create(user, case)
                try:
                    await self._say(session, turn)
                finally:
                    delivery.session = session.id or None
                delivery.answered += 1
        except (Undelivered, AgentFault) as why:
            delivery.failure = str(why)
        return delivery

    async def _say(self, session: Handle, turn: Turn) -> None:
        parts = [types.Part.model_validate(each) for each in turn.parts or [{"text": turn.user}]]
        sent = self._remote.send(session, types.Content(role="user", parts=parts))
        *_, last = [event async for event in TurnReader(self._remote).read(sent)]
        if last.error_code and not last.content:
            raise Undelivered(f"the agent ended in an error ({shorten(last.error_code)})")
