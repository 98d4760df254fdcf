"""The side of an attempt that answers: an agent in this process, or one that runs elsewhere."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Literal, Protocol

from google.adk.events import Event
from google.genai import types

from evalkit._util.errors import BadInput
from evalkit.core.case import Case
from evalkit.core.transcript import Crash

Ability = Literal[
    "set state", "set events", "set artifacts", "stub tools", "show calls", "show state"
]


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

    def send(self, message: types.Content) -> AsyncGenerator[Event, None]:
        """What the agent does about a message. The caller may close it before its end."""

    async def read_state(self) -> dict[str, object]:
        """As JSON. Empty where the target cannot show it."""


class Target(Protocol):
    """Shared by all the attempts of an exam."""

    @property
    def name(self) -> str: ...

    @property
    def abilities(self) -> frozenset[Ability]: ...

    def open(self, case: Case) -> AbstractAsyncContextManager[Session]:
        """A new session in the case's setting. Raises `AttemptError` if there can be none."""


def check_abilities(target: Target, case: Case) -> None:
    """Refuses a case whose setting would be dropped, or whose expectation would go unseen."""
    needs: dict[Ability, object] = {
        "set state": case.state,
        "set events": case.events,
        "set artifacts": case.artifacts,
        "stub tools": case.tools,
        "show calls": case.forbidden or case.expected_calls is not None,
        "show state": case.final_state,
    }
    if lacking := [each for each, need in needs.items() if need and each not in target.abilities]:
        raise BadInput(f"{target.name} cannot {' or '.join(lacking)}, as {case.id!r} needs.")
