"""A loopback server that speaks the wire formats of Gemini and of OpenAI's chat completions.

Set `server.brain` to a function of a `Request`. It returns text, a `Call`, a list of Gemini parts,
or one of `Blocked`, `Status`, `Raw`, `Reset` and `Hang`.
"""

import asyncio
import json
import socket
import struct
import threading
import time
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    system: str
    contents: list
    """In Gemini's shape, whichever wire they came over."""
    at: float = field(default_factory=time.monotonic)

    @property
    def text(self):
        """The last thing that the user said."""
        said = [part for each in self.contents if each["role"] == "user" for part in each["parts"]]
        return next((part["text"] for part in reversed(said) if "text" in part), "")

    @property
    def tool_result(self):
        """The result that the request ends on, if it ends on one."""
        return self.contents[-1]["parts"][-1].get("functionResponse")


@dataclass
class Call:
    name: str
    args: dict = field(default_factory=dict)


@dataclass
class Status:
    code: int
    message: str = "something went wrong"
    headers: dict = field(default_factory=dict)
    details: list = field(default_factory=list)


@dataclass
class Raw:
    body: str


@dataclass
class Hang:
    seconds: float = 30


@dataclass
class CutOff:
    """A reply that ends at the token limit."""

    text: str


class Blocked:
    pass


class Reset:
    pass


def simulating(world, seed=0):
    """A brain that is a bundled world's simulator, as agent, coach and grader."""
    from google.adk.models import LlmRequest
    from google.genai import types

    from evalkit.parts.registry import installed

    part = installed().part("world", world)
    simulator = part(part.Options()).simulator(seed)

    async def think(request):
        asked = LlmRequest(
            contents=[types.Content.model_validate(each) for each in request.contents],
            config=types.GenerateContentConfig(system_instruction=request.system),
        )
        [reply] = [each async for each in simulator.generate_content_async(asked)]
        return reply.content.model_dump(mode="json", by_alias=True, exclude_none=True)["parts"]

    return lambda request: asyncio.run(think(request))


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, brain=lambda request: "Hello.", port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.brain = brain
        self.key = f"loopback-key-{uuid.uuid4().hex}"
        self.requests = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.as_openai = ("model=openai", "model.name=tiny", f"model.base_url={self.url}/v1")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except (ConnectionError, json.JSONDecodeError):
            return  # the client gave up or was killed, as some tests mean it to be

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        openai = self.path.endswith("/chat/completions")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(
            self.path, headers, body, *(_from_openai if openai else _from_gemini)(body)
        )
        self.server.requests.append(request)
        match reply := self.server.brain(request):
            case Status():
                error = {"code": reply.code, "message": reply.message, "details": reply.details}
                self._send(reply.code, json.dumps({"error": error}), reply.headers)
            case Raw():
                self._send(200, reply.body)
            case CutOff():
                whole = json.dumps((_to_openai if openai else _to_gemini)(_parts(reply.text)))
                self._send(
                    200, whole.replace('"STOP"', '"MAX_TOKENS"').replace('"stop"', '"length"')
                )
            case Hang():
                self.server.closing.wait(reply.seconds)
                self.close_connection = True
            case Reset():
                linger = struct.pack("ii", 1, 0)
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                self.connection.close()
                self.close_connection = True
            case _:
                self._send(200, json.dumps((_to_openai if openai else _to_gemini)(_parts(reply))))

    def _send(self, code, text, headers=None):
        raw = text.encode()
        self.send_response(code)
        own = {"Content-Type": "application/json", "Content-Length": len(raw)}
        for name, value in (own | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(raw)

    def log_message(self, *args):
        pass


def _parts(reply):
    if isinstance(reply, Blocked):
        return None
    if isinstance(reply, Call):
        return [{"functionCall": {"name": reply.name, "args": reply.args}}]
    return [{"text": reply}] if isinstance(reply, str) else reply


def _from_gemini(body):
    system = body.get("systemInstruction", {}).get("parts", [])
    return "".join(part["text"] for part in system), body.get("contents", [])


def _to_gemini(parts):
    answer = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return {
        "candidates": [{"finishReason": "SAFETY"} if parts is None else answer],
        "usageMetadata": {
            "promptTokenCount": 100,
            "candidatesTokenCount": 10,
            "totalTokenCount": 110,
        },
    }


def _from_openai(body):
    system, contents, names = "", [], {}
    for message in body["messages"]:
        role, text = message["role"], message.get("content")
        if role == "system":
            system += text
        elif role == "tool":
            result = {"name": names[message["tool_call_id"]], "response": json.loads(text)}
            contents.append({"role": "user", "parts": [{"functionResponse": result}]})
        else:
            parts = [{"text": text}] if text else []
            for call in message.get("tool_calls") or []:
                name = names[call["id"]] = call["function"]["name"]
                args = json.loads(call["function"]["arguments"])
                parts.append({"functionCall": {"name": name, "args": args}})
            contents.append({"role": "model" if role == "assistant" else "user", "parts": parts})
    return system, contents


def _to_openai(parts):
    asked = [part["functionCall"] for part in parts or [] if "functionCall" in part]
    calls = [
        {
            "id": f"call_{time.monotonic_ns()}_{n}",
            "type": "function",
            "function": {"name": call["name"], "arguments": json.dumps(call.get("args", {}))},
        }
        for n, call in enumerate(asked)
    ]
    text = "".join(part.get("text", "") for part in parts or [])
    message = {"role": "assistant", "content": text or None, "tool_calls": calls or None}
    reason = "content_filter" if parts is None else "tool_calls" if calls else "stop"
    return {
        "id": "reply",
        "object": "chat.completion",
        "created": 0,
        "model": "tiny",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }
