"""Finds out what answers at an address. It sends the agent no message."""

from evalkit._util.errors import BadInput
from evalkit.adk.models.pacing import Pacer
from evalkit.config.agent import AgentOptions, is_resource
from evalkit.remote.a2a import CARD_PATHS, A2a
from evalkit.remote.agent_engine import AgentEngine, find_endpoint
from evalkit.remote.api_server import ApiServer, fetch
from evalkit.remote.connection import Connection, Undelivered, origin_of
from evalkit.remote.credentials import Credentials
from evalkit.remote.protocol import Protocol, parse_json

MEND_CREDENTIALS = "Check agent.headers or agent.auth, and the caller's permissions."


async def discover(
    options: AgentOptions, pacer: Pacer, key: str = "agent.url", app_key: str = "agent.app"
) -> Protocol:
    """Raises `BadInput` unless an agent is there. The keys are those that errors name."""
    url = options.url
    assert url
    if is_resource(url) and (options.app or options.auth):
        raise BadInput(
            "An Agent Engine is one agent, reached with application default credentials. "
            f"Drop {app_key if options.app else 'agent.auth'}."
        )
    server = find_endpoint(url) if is_resource(url) else url
    connection = Connection(server, Credentials(options, origin_of(server)), pacer)
    # The exam may run on another event loop, where these sockets would not work.
    connection.headers["Connection"] = "close"
    try:
        found = await _ask(connection, url, options.app, app_key)
    except BaseException as error:
        await connection.aclose()
        if not isinstance(error, Undelivered):
            raise
        if error.status in (401, 403):
            raise BadInput(f"{url} refused the credentials ({error}). {MEND_CREDENTIALS}") from None
        start = "Check" if is_resource(url) or error.status else "Start `adk api_server`, or check"
        raise BadInput(f"No agent answers at {url} ({error}). {start} {key}.") from None
    del connection.headers["Connection"]
    return found


async def _ask(connection: Connection, url: str, app: str | None, app_key: str) -> Protocol:
    if is_resource(url):
        return await AgentEngine.find(connection, url)
    is_card = url.endswith(".json")
    if not is_card and (apps := await ApiServer.list_apps(connection, url)) is not None:
        return await ApiServer.find(connection, url, apps, app, app_key)
    for path in ("",) if is_card else (*CARD_PATHS, ""):
        text = await fetch(connection, url + path)
        if text and ('"supportedInterfaces"' in text or '"skills"' in text):
            found = A2a.find(connection, url, parse_json(text, dict))
            if app not in (None, found.profile.name):
                raise BadInput(f"{url} is the A2A agent {found.profile.name}. Drop {app_key}.")
            return found
    raise Undelivered("it has neither ADK's list of apps nor an A2A agent card", 404)
