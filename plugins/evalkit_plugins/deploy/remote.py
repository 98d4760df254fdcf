"""A running agent, behind `adk api_server` or Agent Engine's REST API."""

import asyncio
import json
import os
import re
from abc import ABC, abstractmethod
from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from evalkit._util.errors import BadInput, describe, unknown
from evalkit._util.redaction import redact
from evalkit.adk.models import credentials

Json = dict[str, Any]

_RESOURCE = re.compile(r"projects/[\w.:-]+/locations/([a-z0-9-]+)/reasoningEngines/[\w-]+")


class Undelivered(Exception):
    """A request got no proper answer. The message is the same for all of one cause."""


class Remote(ABC):
    address: str

    def __init__(self, client: httpx.AsyncClient) -> None:
        self._client = client

    @abstractmethod
    async def check(self) -> None:
        """Raises `BadInput` unless the agent is there. No model is called."""

    @abstractmethod
    async def open(self, user: str, state: Json) -> str:
        """Starts a session, and gives its id."""

    @abstractmethod
    async def say(self, user: str, session: str, message: Json) -> list[Json]:
        """The events that answer one message."""

    async def _request(
        self, url: str, body: Json | None = None, headers: dict[str, str] | None = None
    ) -> str:
        method = "GET" if body is None else "POST"
        try:
            reply = await self._client.request(method, url, json=body, headers=headers)
        except httpx.TimeoutException:
            raise Undelivered("no answer within limits.timeout") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Undelivered(describe(error)) from None
        if not reply.is_success:
            said = " ".join(redact(reply.text).split())[:200]
            raise Undelivered(f"HTTP {reply.status_code}: {said}")
        return reply.text


class ApiServer(Remote):
    def __init__(self, client: httpx.AsyncClient, url: str, app: str | None) -> None:
        super().__init__(client)
        if not re.match(r"https?://[^/\s]", url):
            raise BadInput("traffic.url must be a URL, such as http://127.0.0.1:8000.")
        self.address, self._app = url.rstrip("/"), app or ""

    async def check(self) -> None:
        try:
            apps = _parsed(await self._request(f"{self.address}/list-apps"), list)
        except Undelivered as why:
            raise BadInput(
                f"No ADK server answers at {self.address} ({why}). "
                "Start `adk api_server`, or check traffic.url."
            ) from None
        if not self._app and len(apps) != 1:
            served = ", ".join(map(str, apps)) or "no agent"
            raise BadInput(f"{self.address} serves {served}. Name one with traffic.app.")
        self._app = self._app or apps[0]
        if self._app not in apps:
            raise unknown("traffic.app", self._app, map(str, apps))

    async def open(self, user: str, state: Json) -> str:
        path = f"apps/{quote(self._app, safe='')}/users/{quote(user, safe='')}/sessions"
        return _id(_parsed(await self._request(f"{self.address}/{path}", {"state": state}), dict))

    async def say(self, user: str, session: str, message: Json) -> list[Json]:
        body = {"appName": self._app, "userId": user, "sessionId": session, "newMessage": message}
        events: list[Json] = _parsed(await self._request(f"{self.address}/run", body), list)
        return events


class AgentEngine(Remote):
    """Makes the requests of Google's own client, which takes seconds to import."""

    def __init__(self, client: httpx.AsyncClient, resource: str) -> None:
        super().__init__(client)
        if not (named := _RESOURCE.fullmatch(resource)):
            raise BadInput(
                "traffic.resource must be the name that `adk deploy` printed: "
                "projects/PROJECT/locations/REGION/reasoningEngines/ID."
            )
        region = "" if named[1] == "global" else f"{named[1]}-"
        server = os.environ.get("GOOGLE_VERTEX_BASE_URL")
        server = server or f"https://{region}aiplatform.googleapis.com"
        self.address, self._url = resource, f"{server.rstrip('/')}/v1beta1/{resource}"
        self._credentials: Any = None
        self._refreshing = asyncio.Lock()

    async def check(self) -> None:
        scopes = ["https://www.googleapis.com/auth/cloud-platform"]
        self._credentials = credentials.for_google_cloud("Agent Engine", scopes)
        try:
            await self._request(self._url, headers=await self._signed())
        except Undelivered as why:
            raise BadInput(
                f"Cannot reach {self.address} at {urlsplit(self._url).netloc} ({why}). "
                "Check traffic.resource and your permissions."
            ) from None

    async def open(self, user: str, state: Json) -> str:
        reply = await self._call("query", "async_create_session", user_id=user, state=state)
        return _id(_parsed(reply, dict).get("output"))

    async def say(self, user: str, session: str, message: Json) -> list[Json]:
        asked = {"user_id": user, "session_id": session, "message": message}
        reply = await self._call("streamQuery?alt=sse", "async_stream_query", **asked)
        # One event to a line, with or without the framing of server-sent events.
        lines = (line.removeprefix("data:").strip() for line in reply.split("\n"))
        return [_parsed(line, dict) for line in lines if line]

    async def _call(self, verb: str, method: str, **arguments: object) -> str:
        body = {"classMethod": method, "input": arguments}
        return await self._request(f"{self._url}:{verb}", body, await self._signed())

    async def _signed(self) -> dict[str, str]:
        from google.auth.exceptions import GoogleAuthError
        from google.auth.transport.requests import Request

        async with self._refreshing:
            if not self._credentials.valid:
                try:
                    await asyncio.to_thread(self._credentials.refresh, Request())
                except GoogleAuthError as error:
                    raise Undelivered(f"the credentials were refused: {error}") from None
        headers: dict[str, str] = {}
        self._credentials.apply(headers)
        return headers


def _parsed(text: str, kind: type) -> Any:
    try:
        data = json.loads(text)
    except ValueError:
        data = None
    if not isinstance(data, kind):
        raise Undelivered(f"an answer that is not ADK's: {redact(text)[:80]!r}")
    return data


def _id(session: object) -> str:
    if not (isinstance(session, dict) and session.get("id")):
        raise Undelivered("the server made no session")
    return str(session["id"])
