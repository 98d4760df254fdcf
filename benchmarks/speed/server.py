"""A Gemini server on loopback that asks for one tool call and then answers.

As a simulated user, it leaves after its sixth message.

Usage: server.py PORT LATENCY_SECONDS. `GET /calls` gives the calls since it was last asked.
"""

import asyncio
import re
import sys

from aiohttp import web

PORT, LATENCY = int(sys.argv[1]), float(sys.argv[2])
calls = 0


async def generate(request: web.Request) -> web.Response:
    global calls
    calls += 1
    contents = (await request.json())["contents"]
    first = contents[0]["parts"][0]["text"]
    order = re.findall(r"order (\d+)", first)[0]
    if "Simulated User" in first:
        part = {"text": "And now?" if first.count("user: ") < 6 else "</finished>"}
    elif "functionResponse" in contents[-1]["parts"][-1]:
        part = {"text": f"Order {order} has shipped and arrives on Tuesday."}
    else:
        part = {"functionCall": {"name": "order_status", "args": {"order_id": order}}}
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
