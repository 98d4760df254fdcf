"""Plays cases to a running agent, at a bounded rate, and counts what became of them."""

import asyncio
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evalkit._util.redaction import redact
from evalkit.core.case import Case
from evalkit_plugins.deploy.remote import Json, Remote, Undelivered


@dataclass
class Delivery:
    """What became of one conversation."""

    case: str
    session: str | None = None
    answered: int = 0
    """How many of its messages."""
    failure: str | None = None


class Traffic:
    def __init__(self, remote: Remote, rate: float, concurrency: int) -> None:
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
        try:
            for turn in case.turns:
                async with self._pacing:
                    await asyncio.sleep(self._next_message - time.monotonic())
                    self._next_message = time.monotonic() + self._interval
                session = delivery.session or await self._remote.open(user, case.state)
                delivery.session = session
                message = {"role": "user", "parts": turn.parts or [{"text": turn.user}]}
                _check(await self._remote.say(user, session, message))
                delivery.answered += 1
        except Undelivered as why:
            delivery.failure = str(why)
        return delivery


def _check(events: list[Json]) -> None:
    """A stream has said 200 long before the agent breaks down, so its last event tells."""
    if not events or not isinstance(last := events[-1], dict):
        raise Undelivered("the agent answered with no event")
    # Agent Engine's own errors have `code` or `error`; ADK's events are in either case style.
    codes = (last.get(key) for key in ("errorCode", "error_code", "error", "code"))
    if (code := next(filter(None, codes), None)) and not last.get("content"):
        raise Undelivered(f"the agent ended in an error ({redact(str(code))[:200]})")
