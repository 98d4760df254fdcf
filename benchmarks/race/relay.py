"""Stands between one run and the two models, so that every entrant meets them on equal terms.

It fixes the sampling settings, counts calls and tokens, and keeps each reply on disk. A run that
was cut short therefore replays at no cost, and runs that ask the same thing share the answer.
"""

import asyncio
import json
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aiohttp import ClientSession, ClientTimeout, web

from evalkit.plugin import digest

SETTINGS: dict[str, dict[str, Any]] = {
    "agent": {"temperature": 0, "max_tokens": 24},
    "coach": {"temperature": 0.8, "max_tokens": 900},
}


@dataclass(frozen=True)
class Models:
    urls: dict[str, str]
    names: dict[str, str]
    replies: Path
    _asking: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))

    async def ask(self, role: str, request: dict[str, Any]) -> dict[str, Any]:
        request = request | SETTINGS[role] | {"model": self.names[role]}
        file = self.replies / f"{digest(request)}.json"
        async with self._asking[file.name]:
            if not file.exists():
                async with (
                    ClientSession(timeout=ClientTimeout(), raise_for_status=True) as session,
                    session.post(f"{self.urls[role]}/chat/completions", json=request) as response,
                ):
                    reply = await response.json()
                file.write_text(json.dumps({"request": request, "reply": reply}))
        return dict(json.loads(file.read_text())["reply"])

    async def ask_for_call(self, request: dict[str, Any], tool: dict[str, Any]) -> dict[str, Any]:
        """Forces a hand-off by llama.cpp's `grammar`. The race is about where a message goes, and
        under `tool_choice=required` a small model may still talk at length first."""
        names = tool["parameters"]["properties"]["agent_name"]["enum"]
        grammar = f"root ::= {' | '.join(map(json.dumps, names))}"
        reply = await self.ask("agent", request | {"grammar": grammar})
        (choice,) = reply["choices"]
        arguments = json.dumps({"agent_name": choice["message"]["content"]})
        function = {"name": tool["name"], "arguments": arguments}
        call = {"id": "call", "type": "function", "function": function}
        choice["message"] = {"role": "assistant", "tool_calls": [call]}
        return reply


class Relay:
    def __init__(self, models: Models, seed: int) -> None:
        self.usage: dict[str, Counter[str]] = {role: Counter() for role in SETTINGS}
        self.with_tools = 0
        """Requests that offered tools, as only a root that hands off does."""
        self._models = models
        self._seed = seed
        self._asked: Counter[str] = Counter()
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def serve(self) -> AsyncIterator[str]:
        app = web.Application()
        app.add_routes([web.post("/v1/chat/completions", self._complete)])
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        try:
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        finally:
            await runner.cleanup()

    async def _complete(self, incoming: web.Request) -> web.Response:
        body = await incoming.json()
        role, request = body["model"], {"messages": body["messages"]}
        if role == "coach":  # asked the same again, it draws again
            self._asked[key := digest(request)] += 1
            request["seed"] = 1000 * self._seed + self._asked[key]
        async with self._turn:  # one at a time, so that the server reads an instruction once
            if tools := body.get("tools"):  # the root's, whose only one is the hand-off
                reply = await self._models.ask_for_call(request, tools[0]["function"])
            else:
                reply = await self._models.ask(role, request)
        tokens = reply["usage"]
        self.usage[role].update(
            calls=1, read=tokens["prompt_tokens"], written=tokens["completion_tokens"]
        )
        self.with_tools += bool(tools)
        return web.json_response(reply)
