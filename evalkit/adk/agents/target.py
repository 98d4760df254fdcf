"""The side of an attempt that answers: an agent in this process, or one that runs elsewhere."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from google.adk.events import Event
from google.genai import types

from evalkit.core.case import Case
from evalkit.core.transcript import Crash
from evalkit.core.unseen import Unseen


class Ended(Exception):
    """Ends an attempt early. Its message goes into the transcript."""

    def __init__(self, message: str, crash: Crash | None = None) -> None:
        super().__init__(message)
        self.crash = crash


class AgentFault(Ended):
    """The agent did wrong, so the attempt has failed."""


class AttemptError(Ended):
    """Something around the agent broke, so the attempt gets no verdict."""


class Session(Protocol):
    """One attempt's conversation with a target. Its methods raise only `Ended`."""

    @property
    def id(self) -> str: ...

    @property
    def earlier_events(self) -> Sequence[Event]:
        """Those that it held before the first message."""

    @property
    def unseen(self) -> Unseen:
        """What it has not shown of the conversation so far."""

    def send(self, message: types.Content) -> AsyncGenerator[Event, None]:
        """What the agent does about a message. The caller may close it before its end."""

    async def read_state(self) -> dict[str, object]:
        """As JSON. Empty where the target cannot show it."""


class Target(Protocol):
    """Shared by all the attempts of an exam."""

    @property
    def name(self) -> str: ...

    def open(self, case: Case) -> AbstractAsyncContextManager[Session]:
        """A new session in the case's setting. Raises `AttemptError` if there can be none."""
