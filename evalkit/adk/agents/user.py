"""The side of an attempt that speaks to the agent."""

from collections.abc import Iterable
from typing import Protocol

from google.adk.events import Event
from google.genai import types

from evalkit.core.case import Turn


class User(Protocol):
    """Made anew for each attempt. Its methods raise only `target.Ended`."""

    async def speak(self) -> Turn | None:
        """The next message, or `None` once the user is done."""

    def hear(self, event: Event) -> None:
        """Is given each event of the agent's, as it comes."""

    async def confirm(self, request: types.FunctionCall) -> bool | None:
        """Whether to allow a call that the case and the run leave open. `None` is no answer."""


class FixedUser:
    """Says a case's turns, whatever the agent answers."""

    def __init__(self, turns: Iterable[Turn]) -> None:
        self._turns = iter(turns)

    async def speak(self) -> Turn | None:
        return next(self._turns, None)

    def hear(self, event: Event) -> None:
        pass

    async def confirm(self, request: types.FunctionCall) -> None:
        return None
