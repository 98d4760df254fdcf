"""Cases for a remote agent, and a scripted server that can answer as no sound one would."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from google.auth import credentials

RESOURCE = "projects/p/locations/europe-west1/reasoningEngines/7"


class Token(credentials.Credentials):
    def refresh(self, request):
        self.token = "loopback-token"


def case(name, *messages, state=None, calls=None, final_state=None, **own):
    """`calls` are those of the last turn, and `own` is the case's `evalkit` section."""
    turns = [{"user_content": {"role": "user", "parts": [{"text": each}]}} for each in messages]
    if calls is not None:
        uses = [{"name": tool, "args": args} for tool, args in calls]
        turns[-1]["intermediate_data"] = {"tool_uses": uses}
    if "contains" in own:
        own["assert"] = {"contains": own.pop("contains")}
    written = {"eval_id": name, "conversation": turns, "evalkit": own}
    if state:
        written["session_input"] = {"app_name": "desk", "user_id": "user", "state": state}
    return written | ({"final_session_state": final_state} if final_state else {})


GREET = case("greet", "Hi", contains="Hello")


def words(ran):
    return " ".join(ran.out.split())


def exam(*cases):
    """The arguments that examine these cases."""
    path = Path("cases.evalset.json").absolute()
    path.write_text(json.dumps({"eval_set_id": "cases", "eval_cases": cases}))
    return ["world=evalset", f"world.path={path}", "tools.live=all"]


def event(*parts, author="bot", **more):
    parts = [{"text": each} if isinstance(each, str) else each for each in parts]
    return {"author": author, "content": {"role": "model", "parts": parts}, **more}


def stream(*events):
    return 200, "".join(f"data: {json.dumps(e, ensure_ascii=False)}\n\n" for e in events)


class Scripted(ThreadingHTTPServer):
    """`answer` takes a message's body, and gives a status, a text and perhaps headers."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {"/list-apps": ["bot"]}
        self.answer = lambda body: stream(event("Hello."))
        self.session = {"state": {}}
        self.requests, self.messages = [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def serve_card(self, **more):
        """From now on it is an A2A agent that was not made with ADK."""
        way = {"url": f"{self.url}/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
        card = {"name": "bot", "supportedInterfaces": [way], "capabilities": {"streaming": True}}
        self.pages = {"/.well-known/agent-card.json": card | more}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path, self.headers))
        page = (
            self.server.session if "/sessions/" in self.path else self.server.pages.get(self.path)
        )
        if isinstance(page, tuple):
            self.reply(*page)
        else:
            self.reply(404 if page is None else 200, json.dumps(page))

    do_DELETE = do_GET

    def do_POST(self):
        self.server.requests.append((self.command, self.path, self.headers))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/sessions"):
            self.reply(200, json.dumps({"id": "s"} | self.server.session))
        else:
            self.server.messages.append(body)
            self.reply(*self.server.answer(body if self.path == "/token" else json.loads(body)))

    def reply(self, status, text, headers=None):
        self.send_response(status)
        kind = "text/event-stream" if text.startswith("data:") else "application/json"
        for name, value in {"Content-Type": kind, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass
