"""Vertex AI Agent Engine, through Google's own client."""

import json
import os
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, Self

from google.adk.events import Event
from google.auth.exceptions import GoogleAuthError
from google.genai import errors, types

from evalkit._util.errors import BadInput
from evalkit.adk.models.credentials import for_google_cloud
from evalkit.core.case import Case
from evalkit.remote.connection import Connection, Undelivered, describe_expiry, shorten
from evalkit.remote.protocol import Handle, Json, Profile, Protocol, dump, parse_json, read_created

_NO_CLIENT = (
    "Agent Engine needs version 2 of Google's client: pip install 'adk-evalkit[agent-engine]'"
)
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_METHODS = (
    *("async_create_session", "async_stream_query"),
    *("async_get_session", "async_delete_session"),
)


class AgentEngine(Protocol):
    title = "Agent Engine"
    sets = frozenset({"state"})
    breaks_on_crash = True

    def __init__(self, connection: Connection, url: str, profile: Profile, engine: Any) -> None:
        super().__init__(connection, url, profile)
        connection.is_message = lambda request: request.url.path.endswith(":streamQuery")
        self._engine = engine

    @classmethod
    async def find(cls, connection: Connection, resource: str) -> Self:
        try:
            import agentplatform
        except ImportError:
            raise BadInput(_NO_CLIENT) from None
        if agentplatform.__version__.startswith("1."):  # which an older ADK brings
            raise BadInput(_NO_CLIENT)
        _, project, _, region, _, number = resource.split("/")
        # With an HTTP client of ours it tries nothing again. With its own, it would.
        options = types.HttpOptions(base_url=find_endpoint(resource), httpx_async_client=connection)
        client = agentplatform.Client(
            project=project,
            location=region,
            credentials=for_google_cloud(cls.title, _SCOPES),
            http_options=options,
        )
        with _explained():
            engine = await client.aio.runtimes.get(name=resource)
        if lacking := [each for each in _METHODS if not hasattr(engine, each)]:
            raise BadInput(f"{resource} is no ADK agent: it lacks {', '.join(lacking)}.")
        about = engine.api_resource
        assert about
        profile = Profile(
            name=about.display_name or number,
            unseen={"inner_calls": "Agent Engine does not tell which tools are agents"},
            description=about.description or "",
            details={"the time of its deployment": str(about.update_time)},
        )
        return cls(connection, resource, profile, engine)

    async def create(self, user: str, case: Case) -> Handle:
        with _explained():
            session = await self._engine.async_create_session(user_id=user, state=case.state)
        return read_created(session, user, case)

    async def send(self, session: Handle, message: types.Content) -> AsyncGenerator[Event, None]:
        events = self._engine.async_stream_query(**_name(session), message=dump(message))
        with _explained():
            async with aclosing(events):
                async for data in events:
                    yield self.parse_event(data)

    async def read(self, session: Handle) -> Json:
        with _explained():
            text = json.dumps(await self._engine.async_get_session(**_name(session)))
        found: Json = self.connection.credentials.mask(parse_json(text, dict))
        return found

    async def delete(self, session: Handle) -> None:
        with _explained():
            await self._engine.async_delete_session(**_name(session))


def find_endpoint(resource: str) -> str:
    region = resource.split("/")[3]
    hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    host = hosts.get(region, f"{region}-aiplatform")
    return os.environ.get("GOOGLE_VERTEX_BASE_URL") or f"https://{host}.googleapis.com"


def _name(session: Handle) -> dict[str, str]:
    return {"user_id": session.user, "session_id": session.id}


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except GoogleAuthError as error:
        raise describe_expiry(error) from None
    except (errors.APIError, ValueError) as error:
        raise Undelivered(f"the reply ended in an error: {shorten(error)}") from None
