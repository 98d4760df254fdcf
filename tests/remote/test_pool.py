"""Connections are kept open between requests, and go through the user's proxy."""

import asyncio

import httpx

from evalkit.remote.pool import Pool
from support.remote import Scripted

AT_ONCE = 30  # more than httpx keeps open by itself


def test_requests_run_at_once_on_connections_that_are_kept_and_then_closed():
    async def check():
        served, together = [], asyncio.Barrier(AT_ONCE)

        async def serve(reader, writer):
            served.append(asyncio.current_task())
            while line := await reader.readline():
                if line == b"\r\n":
                    await together.wait()
                    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
            writer.close()

        async with asyncio.timeout(60), await asyncio.start_server(serve, "127.0.0.1") as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            async with httpx.AsyncClient(transport=Pool(), timeout=None) as client:
                for _ in range(3):
                    replies = await asyncio.gather(*(client.get(url) for _ in range(AT_ONCE)))
                    assert {reply.text for reply in replies} == {"ok"}
            await asyncio.gather(*served)
        assert len(served) == AT_ONCE

    asyncio.run(check())


def test_the_proxy_in_the_environment_is_used(examine, bot, monkeypatch):
    with Scripted() as proxy:
        proxy.pages = {f"{bot.url}/list-apps": ["bot"]}
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")

        ran = examine()

    assert ran.statuses == {"greet": "passed"}, ran.out
    assert len(proxy.messages) == 1 and not bot.requests
