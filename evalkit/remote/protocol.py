"""What the three protocols have in common."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import Any, ClassVar

from google.adk.events import Event
from google.genai import types
from pydantic import ValidationError

from evalkit.core.case import Case
from evalkit.core.unseen import Unseen
from evalkit.remote.connection import Connection, Undelivered, shorten

Json = dict[str, Any]


@dataclass(frozen=True)
class Profile:
    """What a remote agent tells of itself, before any message."""

    name: str
    unseen: Unseen
    description: str = ""
    instructions: dict[str, str] = field(default_factory=dict)
    """By agent. Those without a model are left out."""
    tools: dict[str, Json] = field(default_factory=dict)
    """Declarations, by name."""
    agent_tools: frozenset[str] = frozenset()
    """The tools that may be agents, whose own calls do not show."""
    details: Json = field(default_factory=dict)
    """Whatever else changes with its version, under the words that an error would use."""


@dataclass
class Handle:
    """A session on the server."""

    user: str
    id: str
    state: Json = field(default_factory=dict)
    task: str = ""
    """The A2A task that waits for the user's next message."""
    read: set[str] = field(default_factory=set)
    """The A2A messages and artifacts that have been read, since a server repeats them."""


class Crashed(Exception):
    """The server reports that the agent itself failed."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(f"{kind}: {message}" if message else kind)
        self.kind = kind


class Protocol(ABC):
    """Its methods raise `Undelivered` and `Crashed`."""

    title: ClassVar[str]
    sets: ClassVar[frozenset[str]] = frozenset()
    """The fields of a case, besides its turns, with which a session can begin."""
    breaks_on_crash: ClassVar[bool] = False
    """Whether an exception in the agent ends the stream as a dead server would."""

    def __init__(self, connection: Connection, url: str, profile: Profile) -> None:
        self.connection = connection
        self.url = url
        self.profile = profile

    @abstractmethod
    async def create(self, user: str, case: Case) -> Handle: ...

    @abstractmethod
    def send(self, session: Handle, message: types.Content) -> AsyncGenerator[Event, None]: ...

    @abstractmethod
    async def read(self, session: Handle) -> Json | None:
        """ADK's `Session`, if the protocol shows it."""

    @abstractmethod
    async def delete(self, session: Handle) -> None: ...

    def parse_event(self, data: object) -> Event:
        text = json.dumps(self.connection.credentials.mask(data), ensure_ascii=False)
        try:
            # The server's ADK may be newer than this one.
            event = Event.model_validate_json(text, extra="ignore")
        except ValidationError:
            event = None
        if event is None or not event.author:
            raise Undelivered(f"a reply that is no event of ADK's: {shorten(text)}")
        return event


def parse_json(text: str, kind: type) -> Any:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, kind):
        raise Undelivered(f"a reply that is not an agent's: {shorten(text)!r}")
    return data


def read_created(session: object, user: str, case: Case) -> Handle:
    """A server ignores what it does not know, so the new session must show the case's setting."""
    if not (isinstance(session, dict) and session.get("id")):
        raise Undelivered("the server made no session")
    state = session.get("state") or {}
    wanted = (key for key, value in case.state.items() if value is not None)
    if any(key not in state and not key.startswith("temp:") for key in wanted):
        raise Undelivered("the server dropped the case's initial state")
    if len(session.get("events") or ()) < len(case.events):
        raise Undelivered("the server dropped the case's earlier events")
    return Handle(user, str(session["id"]), state)


def dump(message: types.Content) -> Json:
    return message.model_dump(mode="json", exclude_none=True)
