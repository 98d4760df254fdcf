"""Any A2A agent, by its card, through the A2A SDK's client."""

import json
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Self

import httpx
from google.adk.events import Event
from google.genai import types

from evalkit._util.errors import BadInput
from evalkit.core.case import Case
from evalkit.core.unseen import Unseen
from evalkit.remote.a2a_reply import Reply, write_part
from evalkit.remote.connection import Connection, Undelivered, origin_of, shorten
from evalkit.remote.protocol import Handle, Json, Profile, Protocol

CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")

_BINDINGS = ["JSONRPC", "HTTP+JSON"]
_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


class A2a(Protocol):
    title = "A2A"

    def __init__(self, connection: Connection, url: str, profile: Profile, client: Any) -> None:
        super().__init__(connection, url, profile)
        self._client = client

    @classmethod
    def find(cls, connection: Connection, url: str, written: Json) -> Self:
        try:
            from a2a.client import ClientConfig, ClientFactory
            from a2a.client.card_resolver import parse_agent_card
            from google.protobuf.json_format import ParseError
        except ImportError:
            raise BadInput(
                f"{url} is an A2A agent, which needs the A2A SDK: pip install 'adk-evalkit[a2a]'"
            ) from None
        try:
            card = parse_agent_card(json.loads(json.dumps(written)))  # it alters its argument
        except ParseError as error:
            raise Undelivered(f"its agent card cannot be read: {shorten(error)}") from None
        spoken = [each for each in card.supported_interfaces if each.protocol_binding in _BINDINGS]
        for each in spoken:
            each.url = _as_given(each.url, url)
        if not (usable := [each for each in spoken if origin_of(each.url) == connection.origin]):
            where = f"names another address, {origin_of(spoken[0].url)}" if spoken else ""
            raise BadInput(
                f"The agent card at {url} {where or 'offers neither JSON-RPC nor HTTP+JSON'}. "
                "Messages and credentials go only to the origin that you give. Mend the card "
                "(to_a2a takes host, port and protocol), or give the address that it names."
            )
        del card.supported_interfaces[:]
        card.supported_interfaces.extend(usable)
        config = ClientConfig(httpx_client=connection, supported_protocol_bindings=_BINDINGS)
        # Only ADK's server reports calls, and ADK tags the skills of the cards that it writes.
        is_adk = card.capabilities.streaming and any("llm" in each.tags for each in card.skills)
        unseen: Unseen = {
            "inner_calls": "A2A does not tell which tools are agents",
            "state": "A2A has no session to read",
        }
        if not is_adk:
            unseen["calls"] = "its A2A card is not that of an ADK agent that streams"
        about = "\n".join([card.description, *(f"{e.name}: {e.description}" for e in card.skills)])
        profile = Profile(
            card.name or "agent", unseen, about.strip(), details={"its agent card": written}
        )
        return cls(connection, url, profile, ClientFactory(config).create(card))

    async def create(self, user: str, case: Case) -> Handle:
        """The server begins a conversation with its first message, and names it then."""
        return Handle(user, "")

    async def send(self, session: Handle, message: types.Content) -> AsyncGenerator[Event, None]:
        from a2a.types import SendMessageRequest
        from a2a.utils.errors import A2AError
        from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

        sent = {
            "messageId": str(uuid.uuid4()),
            "contextId": session.id,
            "taskId": session.task,
            "role": "ROLE_USER",
            "parts": list(map(write_part, message.parts or ())),
        }
        updates = self._client.send_message(ParseDict({"message": sent}, SendMessageRequest()))
        reply = Reply(session, self.profile.name)
        try:
            async with aclosing(updates):
                async for update in updates:
                    for event in reply.read(MessageToDict(update)):
                        yield self.parse_event(event)
        except (A2AError, ParseError, ValueError) as error:
            raise Undelivered(f"the reply was an error: {shorten(error)}") from None
        for event in reply.finish():
            yield self.parse_event(event)
        if not reply.is_adk and "calls" not in self.profile.unseen:
            raise Undelivered("its card is an ADK agent's, but its reply shows no events of ADK's")

    async def read(self, session: Handle) -> None:
        return None

    async def delete(self, session: Handle) -> None:
        """A2A has no way to remove a conversation."""


def _as_given(named: str, given: str) -> str:
    """A card says `localhost` where the user says 127.0.0.1, and both mean one server."""
    try:
        card, own = httpx.URL(given).join(named), httpx.URL(given)
    except httpx.InvalidURL:
        raise Undelivered("its agent card names no valid address") from None
    is_local = card.host in _LOOPBACK and own.host in _LOOPBACK
    return str(card.copy_with(host=own.host) if is_local else card)
