"""What every request must pass before any route sees it, the mounted ones and websockets too.

Also the kinds of `BadInput` that HTTP has a status of its own for.
"""

from contextvars import ContextVar
from secrets import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from evalkit._util.errors import BadInput
from evalkit.evalsets.editing.text_file import ChangedMeanwhile, Unwritable

HOST = "127.0.0.1"
MAX_BODY = 2**20

POLICY = (
    "default-src 'none'; script-src 'self'{scripts}; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; font-src 'self'; connect-src 'self'; frame-src 'self'; "
    "frame-ancestors 'self'; form-action 'self'; base-uri 'self'"
)
"""Styles may be inline, since the reports draw their bars so."""

_HEADERS = {
    "content-security-policy": POLICY.format(scripts=""),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",  # the address holds the token
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}

ROOT: ContextVar[str] = ContextVar("workbench root")
"""`/TOKEN` while a request is served: the secret first part of every address, which admits it.

It is not a cookie, because a browser sends those to every port of a host. The routes never see it.
"""


class NotFound(BadInput):
    """Also for what is sealed, which must not be told apart from what is not there."""


class Conflict(BadInput):
    """Another tab came first, and nothing was changed."""


def get_status(error: BadInput) -> int:
    statuses = {NotFound: 404, Conflict: 409, ChangedMeanwhile: 409, Unwritable: 415}
    return next((status for kind, status in statuses.items() if isinstance(error, kind)), 400)


def get_root() -> str:
    """What a page must put before a route's path."""
    return ROOT.get()


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        self._hosts = (f"{HOST}:{port}", f"localhost:{port}")
        self._root = f"/{token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if "location" in headers:
                    headers["location"] = self._put_under_root(headers["location"])
            await send(message)

        app = self._app
        if scope["type"] != "lifespan":
            connection = HTTPConnection(scope)
            if why := self._find_objection(connection):
                app = refuse(scope, why)
            elif self._is_printed_link(connection):
                app = RedirectResponse("/", 303)
            else:
                ROOT.set(self._root)  # each request has a context of its own
                scope = {**scope, "path": scope["path"].removeprefix(self._root) or "/"}
                if scope["type"] == "http":
                    if (body := await read_body(receive)) is None:
                        app = refuse(scope, "That is over the limit of 1 MB. Shorten it.", 413)
                    receive = replay(body or b"", receive)
        await app(scope, receive, send_with_headers)

    def _find_objection(self, connection: HTTPConnection) -> str | None:
        host, origin = connection.headers.get("host"), connection.headers.get("origin")
        if host not in self._hosts:  # a site may point its own name at this machine
            return f"The workbench answers only at http://{self._hosts[0]}."
        only_reads = connection.scope.get("method") in ("GET", "HEAD")
        if origin != f"http://{host}" and (origin or not only_reads):
            return "The workbench takes requests only from its own pages."
        first = connection.scope["path"][1:].partition("/")[0]
        if not (self._is_token(first) or self._is_printed_link(connection)):
            return (
                "Open the link that the workbench printed when it started. "
                "Each start has a new one."
            )
        return None

    def _is_printed_link(self, connection: HTTPConnection) -> bool:
        is_start = (connection.scope.get("method"), connection.scope["path"]) == ("GET", "/")
        return is_start and self._is_token(connection.query_params.get("token"))

    def _is_token(self, given: str | None) -> bool:
        return compare_digest((given or "").encode(), self._token.encode())

    def _put_under_root(self, location: str) -> str:
        """A redirect leads to a path of the workbench, and never takes the token elsewhere."""
        parts = urlsplit(location)
        return parts._replace(scheme="", netloc="", path=self._root + parts.path).geturl()


def refuse(scope: Scope, why: str, status: int = 403) -> ASGIApp:
    if scope["type"] == "websocket":
        return WebSocketClose(1008, why)
    return PlainTextResponse(why, status)


async def read_body(receive: Receive) -> bytes | None:
    """`None` as soon as it is over the limit, whatever length it claims, or if it is cut short."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > MAX_BODY:
            break
        if not message.get("more_body"):
            return bytes(body)
    return None


def replay(body: bytes, receive: Receive) -> Receive:
    """Gives a body that has been read to the next reader."""
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return waiting.pop() if waiting else await receive()

    return receive_again
