import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import google.auth
import pytest
from google.auth import credentials

from evalkit_worlds.bank.world import Bank

RESOURCE = "projects/p/locations/europe-west1/reasoningEngines/7"
ANSWER = {"author": "teller", "content": {"role": "model", "parts": [{"text": "Oui."}]}}
TRAIN = Bank(Bank.Options()).cases("train")
FAST = "traffic.rate=1000"


class Token(credentials.Credentials):
    def refresh(self, request):
        self.token = "loopback-token"


class Handler(BaseHTTPRequestHandler):
    """Both `adk api_server` and Agent Engine, as far as traffic knows them."""

    def do_GET(self):
        methods = [
            *(
                {"name": f"async_{v}_session", "api_mode": "async"}
                for v in ("create", "get", "delete")
            ),
            {"name": "async_stream_query", "api_mode": "async_stream"},
        ]
        engine = {"name": RESOURCE, "spec": {"classMethods": methods}}
        self.send(200, json.dumps(self.server.apps if self.path == "/list-apps" else engine))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((self.path, body, self.headers["Authorization"]))
        session = {"id": f"s{time.monotonic_ns()}", "state": body.get("input", body).get("state")}
        if self.path.endswith("/sessions"):
            self.send(200, json.dumps(session))
        elif self.path.endswith(":query"):
            self.send(200, json.dumps({"output": session}))
        else:
            code, events = self.server.answer(body)
            lines = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
            self.send(code, lines)

    def send(self, code, text):
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(text))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


class Agent(ThreadingHTTPServer):
    request_queue_size = 128


@pytest.fixture
def remote(monkeypatch):
    with Agent(("127.0.0.1", 0), Handler) as server:
        server.apps, server.posts, server.answer = ["bank"], [], lambda body: (200, [ANSWER])
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", server.url)
        monkeypatch.setattr(google.auth, "default", lambda *a, **k: (Token(), "p"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def send(evalkit, remote):
    return lambda *more: evalkit(
        "task=traffic", "tools.live=all", "world=bank", f"traffic.url={remote.url}", *more
    )


def test_each_training_case_is_one_session_with_its_state_and_turns(send, remote):
    ran = send(FAST)

    assert ran.code == 0
    sessions = {each["case"]: each["session"] for each in ran.report["traffic"]["conversations"]}
    assert sessions.keys() == {case.id for case in TRAIN}
    assert any(len(case.turns) > 1 for case in TRAIN)
    for case in TRAIN:
        said = [body for _, body, _ in remote.posts if body.get("sessionId") == sessions[case.id]]
        assert [b["newMessage"]["parts"][0]["text"] for b in said] == [t.user for t in case.turns]
        opening = (f"/apps/bank/users/{said[0]['userId']}/sessions", {"state": case.state}, None)
        assert opening in remote.posts


def test_the_rate_is_a_bound(send):
    started = time.monotonic()

    send("traffic.rate=10", f"cases={TRAIN[0].id}", "repeats=12")

    assert time.monotonic() - started >= 1.1


def test_failures_are_counted_by_cause_and_never_sent_again(send, remote):
    script = [
        (500, []),
        (200, [{"author": "teller", "errorCode": "SAFETY"}]),
        (200, []),
        (500, []),
        (200, [ANSWER]),
    ]
    remote.answer = lambda body: script.pop(0)
    single = next(case for case in TRAIN if len(case.turns) == 1)

    ran = send(FAST, f"cases={single.id}", "repeats=5", "concurrency=1")

    assert ran.code == 3 and not script
    assert (ran.report["traffic"]["completed"], ran.report["traffic"]["failed"]) == (1, 4)
    assert "2 failed: HTTP 500" in ran.out and "SAFETY" in ran.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["split=test"], "sealed"),
        ([f"cases={Bank(Bank.Options()).cases('test')[0].id}"], "in test"),
        (["traffic.app=bnak"], "Did you mean 'bank'"),
        (["traffic.rate=0"], "traffic.rate"),
        ([f"traffic.resource={RESOURCE}"], "one of"),
        (["traffic.url=null", "traffic.resource=7"], "reasoningEngines/ID"),
        (["traffic.url=nowhere"], "must be a URL"),
    ],
)
def test_bad_input_sends_nothing(send, remote, arguments, words):
    ran = send(*arguments)

    assert ran.code == 2 and words in ran.out
    assert not remote.posts


def test_a_server_that_is_down_or_ambiguous_is_bad_input(send, remote):
    remote.apps = ["bank", "dinner"]
    assert "traffic.app" in send().out

    remote.shutdown()
    remote.server_close()
    ran = send()
    assert ran.code == 2 and "Start `adk api_server`" in ran.out


@pytest.mark.parametrize("key", ["traffic.resource", "agent.url"])
def test_an_agent_engine_is_sent_its_messages_with_default_credentials(evalkit, remote, key):
    case = next(case for case in TRAIN if len(case.turns) == 1)

    ran = evalkit(
        "task=traffic", "tools.live=all", "world=bank", f"{key}={RESOURCE}", f"cases={case.id}"
    )

    assert ran.code == 0, ran.out
    assert [(body["classMethod"], token) for _, body, token in remote.posts] == [
        ("async_create_session", "Bearer loopback-token"),
        ("async_stream_query", "Bearer loopback-token"),
    ]


def test_an_error_at_the_end_of_a_stream_is_a_failure(evalkit, remote):
    remote.answer = lambda body: (200, [ANSWER, {"code": 498, "message": "Quota."}])

    ran = evalkit(
        "task=traffic", "tools.live=all", "world=bank", f"traffic.resource={RESOURCE}", FAST
    )

    assert ran.code == 3 and ran.report["traffic"]["failed"] == len(TRAIN)
