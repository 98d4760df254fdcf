"""Keeps connections open between requests, at a cost that does not grow with their number.

httpx's own pool gives one idle connection to every waiting request. All but one then queue again,
and each scans the whole pool. At 64 cases at once, that took half of an exam's CPU.
"""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

import httpx

SECONDS_IDLE = 2
"""Under uvicorn's five, or a message could be sent just as the server closes the connection."""


class Pool(httpx.AsyncBaseTransport):
    """Lends each request a whole client, since only a client reads the proxy settings."""

    def __init__(self) -> None:
        self._tls = httpx.create_ssl_context()
        self._opened = AsyncExitStack()
        self._idle: list[httpx.AsyncClient] = []

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        client = self._idle.pop() if self._idle else self._open()
        async with AsyncExitStack() as loan:
            loan.callback(self._idle.append, client)
            response = await client.send(request, stream=True)
            assert isinstance(response.stream, httpx.AsyncByteStream)
            loan.push_async_callback(response.stream.aclose)
            response.stream = _Body(response.stream, loan.pop_all())
        return response

    async def aclose(self) -> None:
        self._idle.clear()
        await self._opened.aclose()

    def _open(self) -> httpx.AsyncClient:
        limits = httpx.Limits(keepalive_expiry=SECONDS_IDLE)
        client = httpx.AsyncClient(verify=self._tls, timeout=None, limits=limits)
        self._opened.push_async_callback(client.aclose)
        return client


class _Body(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream, loan: AsyncExitStack) -> None:
        self._stream = stream
        self._loan = loan

    def __aiter__(self) -> AsyncIterator[bytes]:
        return aiter(self._stream)

    async def aclose(self) -> None:
        await self._loan.aclose()
