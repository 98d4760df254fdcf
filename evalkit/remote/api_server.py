"""`adk api_server`, which is also what Cloud Run serves."""

import json
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Self
from urllib.parse import quote

import httpx
from google.adk.events import Event
from google.genai import types

from evalkit._util.errors import BadInput, unknown
from evalkit.core.case import Case
from evalkit.core.unseen import Unseen
from evalkit.remote.connection import Connection, Undelivered
from evalkit.remote.protocol import (
    Crashed,
    Handle,
    Json,
    Profile,
    Protocol,
    dump,
    parse_json,
    read_created,
)


class ApiServer(Protocol):
    title = "adk api_server"
    sets = frozenset({"state", "events"})

    def __init__(self, connection: Connection, url: str, profile: Profile) -> None:
        super().__init__(connection, url, profile)
        connection.is_message = lambda request: request.url.path.endswith("/run_sse")

    @staticmethod
    async def list_apps(connection: Connection, url: str) -> list[str] | None:
        """`None` where something else is served."""
        text = await fetch(connection, f"{url}/list-apps")
        is_list = text and text.lstrip().startswith("[")
        return list(map(str, parse_json(text, list))) if text and is_list else None

    @classmethod
    async def find(
        cls, connection: Connection, url: str, apps: list[str], app: str | None, key: str
    ) -> Self:
        """`key` is the config key that holds `app`."""
        if not app and len(apps) != 1:
            raise BadInput(f"{url} serves {', '.join(apps) or 'no agent'}. Name one with {key}.")
        if (app := app or apps[0]) not in apps:
            raise unknown(key, app, apps)
        # It fails for a toolset that lists its tools only within a session.
        text = await fetch(connection, f"{url}/apps/{quote(app, safe='')}/app-info", 500)
        return cls(connection, url, _read_profile(app, parse_json(text or "{}", dict)))

    async def create(self, user: str, case: Case) -> Handle:
        body = {"state": case.state} | ({"events": case.events} if case.events else {})
        reply = await self.connection.post(self._locate(user), json=body)
        return read_created(parse_json(reply.text, dict), user, case)

    async def send(self, session: Handle, message: types.Content) -> AsyncGenerator[Event, None]:
        body = {
            "appName": self.profile.name,
            "userId": session.user,
            "sessionId": session.id,
            "newMessage": dump(message),
        }
        # `/run` answers a crash with a bare 500, as a broken proxy would.
        async with self.connection.stream("POST", f"{self.url}/run_sse", json=body) as reply:
            async for text in _read_stream(reply):
                data = parse_json(text, dict)
                if "error" in data and "author" not in data:
                    kind, _, said = str(data["error"]).partition(": ")
                    if not kind.isidentifier():
                        raise Undelivered(f"the stream ended in an error: {json.dumps(data)}")
                    raise Crashed(kind, said)
                yield self.parse_event(data)

    async def read(self, session: Handle) -> Json:
        reply = await self.connection.get(self._locate(session.user, session.id))
        found: Json = self.connection.credentials.mask(parse_json(reply.text, dict))
        return found

    async def delete(self, session: Handle) -> None:
        await self.connection.delete(self._locate(session.user, session.id))

    def _locate(self, user: str, *session: str) -> str:
        steps = ("apps", self.profile.name, "users", user, "sessions", *session)
        return "/".join([self.url, *(quote(each, safe="") for each in steps)])


async def fetch(connection: Connection, url: str, *absent: int) -> str | None:
    """`None` where the server has no such page, or answers with a status in `absent`."""
    try:
        return (await connection.get(url)).text
    except Undelivered as error:
        if error.status in (400, 404, 405, 501, *absent):
            return None
        raise


async def _read_stream(reply: httpx.Response) -> AsyncIterator[str]:
    """Each server-sent event's data. `aiter_lines` would also split a text at U+2028."""
    rest, lines = bytearray(), []
    async for chunk in reply.aiter_bytes():
        rest += chunk
        if b"\n" not in chunk:
            continue
        *whole, rest = rest.split(b"\n")
        for line in whole:
            if line.startswith(b"data:"):
                lines.append(line[5:].decode(errors="replace"))
            elif lines and not line.strip():
                yield "\n".join(lines)
                lines = []
    if lines or rest.strip():
        raise Undelivered("the stream was cut")


def _read_profile(app: str, info: Json) -> Profile:
    agents = info.get("agents") or {}
    # Two agents may each have a tool of one name.
    tools = [
        declared
        for agent in agents.values()
        for tool in agent.get("tools") or ()
        for declared in tool.get("functionDeclarations") or ()
    ]
    unseen: Unseen = {}
    # An older ADK declares an `AgentTool` with an input schema just as it does a function.
    if not agents or any("parameters" in each for each in tools):
        unseen["inner_calls"] = "the server does not tell which of its tools are agents"
    return Profile(
        name=app,
        unseen=unseen,
        instructions={name: each.get("instruction") or "" for name, each in agents.items()},
        description=info.get("description") or "",
        tools={each["name"]: each for each in tools},
        agent_tools=frozenset(each["name"] for each in tools if _may_be_agent(each)),
    )


def _may_be_agent(declared: Json) -> bool:
    """An `AgentTool` takes a `request`, or has its input schema's title.

    ADK titles a function's schema `NAMEParams`, and MCP's Python server `NAMEArguments`.
    """
    schema = declared.get("parametersJsonSchema") or {}
    if title := schema.get("title"):
        return title not in (f"{declared['name']}Params", f"{declared['name']}Arguments")
    return list(schema.get("properties") or ()) == ["request"]
