"""A Gemini server on loopback that asks for one tool call and then answers.

Usage: server.py PORT LATENCY_SECONDS [SCRIPTS]. With a file of scripts it plays those instead,
as agent and as simulated user. `GET /calls` gives the calls since it was last asked.
"""

import asyncio
import json
import re
import sys
from pathlib import Path
from typing import Any

from aiohttp import web

PORT, LATENCY = int(sys.argv[1]), float(sys.argv[2])
SCRIPTS = json.loads(Path(sys.argv[3]).read_bytes()) if sys.argv[3:] else None
calls = 0


def track_order(contents: list[Any]) -> dict[str, Any]:
    [order] = re.findall(r"order (\d+)", contents[0]["parts"][0]["text"])
    if "functionResponse" in contents[-1]["parts"][-1]:
        return {"text": f"Order {order} has shipped and arrives on Tuesday."}
    return {"functionCall": {"name": "order_status", "args": {"order_id": order}}}


def follow_script(contents: list[Any]) -> dict[str, Any]:
    first = contents[0]["parts"][0]["text"]
    script = SCRIPTS[int(re.findall(r"about request (\d+)", first)[0])]
    if "Simulated User" in first:
        return {"text": "</finished>" if script[-1] in first else "That is me. Yes, go ahead."}
    step = script[sum(each["role"] == "model" for each in contents)]
    return {"text": step} if isinstance(step, str) else {"functionCall": step}


async def generate(request: web.Request) -> web.Response:
    global calls
    calls += 1
    contents = (await request.json())["contents"]
    part = (follow_script if SCRIPTS else track_order)(contents)
    await asyncio.sleep(LATENCY)
    return web.json_response(
        {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": 60,
                "candidatesTokenCount": 12,
                "totalTokenCount": 72,
            },
        }
    )


async def count(request: web.Request) -> web.Response:
    global calls
    counted, calls = calls, 0
    return web.json_response(counted)


app = web.Application()
app.add_routes([web.get("/calls", count), web.post("/{path:.*}", generate)])
web.run_app(app, host="127.0.0.1", port=PORT, print=None, access_log=None, backlog=1024)
