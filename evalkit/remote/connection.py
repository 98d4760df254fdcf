"""The HTTP client that every protocol goes through, so that the same rules hold for all.

It reaches one origin only, limits each reply in time and size, and tries a request again only
where that cannot make the agent act twice.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import count
from typing import Any

import httpx
from google.auth.exceptions import GoogleAuthError

from evalkit._util.errors import describe
from evalkit._util.redaction import redact
from evalkit._util.stopwatch import Stopwatch, waiting
from evalkit.adk.models import attempt_context
from evalkit.adk.models.faults import LONGEST_WAIT, Fault, asked_wait
from evalkit.adk.models.managed import RETRIES_UNTIL_ANSWERED
from evalkit.adk.models.pacing import Pacer
from evalkit.remote.credentials import Credentials
from evalkit.remote.pool import Pool

MOST_BYTES = 64 * 2**20
MOST_REDIRECTS = 3
STORE_BUSY = "database is locked"
"""What the default session store of `adk api_server` says to too many requests at once."""


class Undelivered(Exception):
    """A request got no proper reply. The message is the same for all of one cause."""

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.wait = wait
        """The seconds that the server asked for."""


class Connection(httpx.AsyncClient):
    def __init__(self, url: str, credentials: Credentials, pacer: Pacer) -> None:
        super().__init__(timeout=None, transport=Pool())
        self.origin = origin_of(url)
        self.credentials = credentials
        self.pacer = pacer
        self.is_message: Callable[[httpx.Request], bool] = lambda request: request.method == "POST"
        """Whether a request sets the agent to work. Each protocol has its own rule."""

    async def send(
        self, request: httpx.Request, *, stream: bool = False, **_: Any
    ) -> httpx.Response:
        """Gives only a successful reply. It, and the reading of it, raise `Undelivered`."""
        is_message, pacer, sent = self.is_message(request), self.pacer, False

        async def trace(step: str, info: object) -> None:
            nonlocal sent
            if step.endswith("send_request_headers.started"):
                attempt_context.current().on_send()
                sent = True

        request.extensions = {"trace": trace} if is_message else {}
        for tries in count(1):
            sent, started = False, time.monotonic()
            try:
                async with pacer.slot() if is_message else nullcontext():
                    response = await self._try(request, stream)
            except Undelivered as error:
                fault = _diagnose(error, may_have_acted=sent)
                pacer.failed(started, fault)
                most = pacer.limits.retries
                if not (pacer.has_answered or fault.overloaded):
                    most = min(most, RETRIES_UNTIL_ANSWERED)
                if not fault.transient or tries > most:
                    raise
                await pacer.rest(tries, fault)
                with waiting():
                    await asyncio.sleep(started + (fault.wait or 0) - time.monotonic())
            else:
                break
        if is_message:
            pacer.succeeded(started, time.monotonic() - started)
        return response

    async def _try(self, request: httpx.Request, stream: bool) -> httpx.Response:
        with Stopwatch() as watch:
            try:
                response = await self._follow(request)
                if not (stream and response.is_success):
                    await response.aread()
                if not response.is_success:
                    raise _describe_refusal(response)
            except Undelivered:
                watch.discard()
                raise
        return response

    async def _follow(self, request: httpx.Request) -> httpx.Response:
        deadline = asyncio.get_running_loop().time() + self.pacer.limits.timeout
        for _ in range(MOST_REDIRECTS + 1):
            if (origin := origin_of(request.url)) != self.origin:
                raise Undelivered(
                    f"it points to another address, {origin}, to which nothing is sent. "
                    "If that is the agent, give that address",
                    httpx.codes.TEMPORARY_REDIRECT,
                )
            if signed := request.headers.get("Authorization"):  # by Agent Engine's client
                self.credentials.remember({"Authorization": signed})
            request.headers["Accept-Encoding"] = "identity"  # so that the size is the true one
            with _explained():
                async with asyncio.timeout_at(deadline):
                    request.headers.update(await self.credentials.read_headers())
                    response = await super().send(request, stream=True, follow_redirects=False)
            assert isinstance(response.stream, httpx.AsyncByteStream)
            response.stream = _Limited(response.stream, deadline)
            onward = response.next_request
            if onward is None or onward.method != request.method:  # which would drop the body
                break
            await response.aclose()
            request = onward
        return response


class _Limited(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream, deadline: float) -> None:
        self._stream = stream
        self._deadline = deadline

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks, size = aiter(self._stream), 0
        while size <= MOST_BYTES:
            with _explained():
                async with asyncio.timeout_at(self._deadline):
                    chunk = await anext(chunks, None)
            if chunk is None:
                return
            size += len(chunk)
            yield chunk
        await self.aclose()
        raise Undelivered(f"the reply is larger than {MOST_BYTES // 2**20} MiB")

    async def aclose(self) -> None:
        await self._stream.aclose()


def origin_of(url: str | httpx.URL) -> str:
    parsed = httpx.URL(url)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"


def shorten(text: object) -> str:
    """A server's words, fit for a message."""
    return " ".join(redact(str(text)).split())[:200]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise Undelivered("no whole reply came within limits.timeout") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Undelivered(describe(error)) from None
    except GoogleAuthError as error:
        raise describe_expiry(error) from None


def describe_expiry(error: GoogleAuthError) -> Undelivered:
    return Undelivered(f"Google gave no token: {shorten(error)}", httpx.codes.UNAUTHORIZED)


def _describe_refusal(response: httpx.Response) -> Undelivered:
    status, said = response.status_code, shorten(response.text)
    if response.has_redirect_location:
        said = f"a redirect to {origin_of(response.url.join(response.headers['location']))}"
    wait = asked_wait(response.headers, response.text)
    return Undelivered(f"HTTP {status}: {said}".removesuffix(": "), status, wait)


def _diagnose(error: Undelivered, *, may_have_acted: bool) -> Fault:
    """Even a 503 may come from a proxy that lost the agent half way. Only a 429 is sure."""
    refused = error.status == httpx.codes.TOO_MANY_REQUESTS
    passing = error.status in (None, 408, 500, 502, 503, 504) and not may_have_acted
    if (error.wait or 0) > LONGEST_WAIT:
        return Fault(str(error))
    return Fault(str(error), refused or passing, refused or STORE_BUSY in str(error), error.wait)
