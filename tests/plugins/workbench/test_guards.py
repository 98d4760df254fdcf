"""The workbench can spend money and write files. Each guard must refuse, on every route."""

import re
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.websockets import WebSocketDisconnect

from evalkit.config import compose
from evalkit_plugins.workbench.app import SCREENS
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.guard import MAX_BODY
from support.workbench import (
    ORIGIN,
    PORT,
    ROOT,
    TOKEN,
    act,
    examine_draft,
    find,
    mark,
    words,
    write_draft,
)

ROUTES = [
    (method, re.sub(r"\{\w+\}", "x", route.path))
    for screen in SCREENS
    for route in screen.router.routes
    for method in route.methods
] + [("GET", "/"), ("GET", "/static/report.js"), ("GET", "/dev-ui/"), ("POST", "/run_sse")]

OTHER_PORT = f"http://127.0.0.1:{PORT + 1}"
STRANGERS = [
    ({"host": f"rebound.example:{PORT}"}, "answers only at"),
    ({"host": "127.0.0.1"}, "answers only at"),
    ({"origin": "https://elsewhere.example"}, "its own pages"),
    ({"origin": OTHER_PORT}, "its own pages"),
    ({"origin": "null"}, "its own pages"),
]
LIVE = f"ws://127.0.0.1:{PORT}{ROOT}/run_live?app_name=dinner&user_id=u&session_id=s"
MARKUP = "<img src=x onerror=alert(1)></textarea></noscript>"


def test_every_route_checks_host_and_origin(start, commands):
    client = start()

    for headers, why in STRANGERS:
        for method, path in ROUTES:
            answer = client.request(method, path, headers=headers)
            assert (answer.status_code, why in answer.text) == (403, True), (headers, path)
        with (
            pytest.raises(WebSocketDisconnect) as closed,
            client.websocket_connect(LIVE, headers=dict(headers)),
        ):
            pass
        assert why in closed.value.reason
    del client.headers["origin"]
    assert {client.post(path).status_code for method, path in ROUTES if method == "POST"} == {403}
    assert client.get("/try").status_code == 200
    assert commands == []


def test_every_route_needs_the_token(start, commands):
    client = start()

    for root in ("", "/", "/é", f"{ROOT}x", ROOT[:-1], f"/x{ROOT}"):
        for method, path in ROUTES:
            answer = client.request(method, ORIGIN + root + path)
            assert (answer.status_code, "Open the link" in answer.text) == (403, True), root + path
            assert TOKEN not in f"{answer.text} {answer.headers}"
    with (
        pytest.raises(WebSocketDisconnect) as closed,
        client.websocket_connect(LIVE.replace(ROOT, "")),
    ):
        pass
    assert ("Open the link" in closed.value.reason, commands) == (True, [])


def test_every_link_and_redirect_keeps_the_token(start):
    client = start()
    act(client, "/try", case="p1")
    examine_draft(client, "train")
    waiting, seen = {ROOT, f"{ROOT}/runs/"}, set()

    while waiting:
        seen.add(path := waiting.pop())
        page = client.get(ORIGIN + path)
        assert page.status_code != 403, path
        links = re.findall(r'(?:href|src|action)="(/[^"#]*)', page.text)
        waiting |= {each for each in links if each != f"{ROOT}/dev-ui/"} - seen

    assert {f"{ROOT}/adk", f"{ROOT}/static/workbench.js"} < seen
    assert not client.cookies


def test_the_link_opens_the_workbench_and_sets_no_cookie(start):
    client = start()

    for wrong in ("/?token=guess", "/?token=é", "/?token=", f"/try?token={TOKEN}"):
        assert client.get(ORIGIN + wrong).status_code == 403
    opened = client.get(f"{ORIGIN}/?token={TOKEN}")

    assert (opened.url, list(client.cookies)) == (f"{ORIGIN}{ROOT}/exam", [])
    assert opened.headers["referrer-policy"] == "same-origin"
    policy = opened.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'; script-src 'self';")
    assert "frame-ancestors 'self'" in policy


def test_a_body_over_the_limit_is_refused_whatever_length_it_claims(start, commands):
    client, body = start(), b'{"message": "' + b"x" * MAX_BODY + b'"}'

    for path in ("/try", "/edit/draft", "/run_sse"):
        for content in (body, iter([body[:9], body[9:]])):
            answer = client.post(path, content=content)
            assert (answer.status_code, "1 MB" in answer.text) == (413, True)
    assert commands == []


def test_no_request_names_a_file_a_function_or_an_override(start, evalkit, commands):
    outside = evalkit("cases=p1", "runs_dir=elsewhere").folder
    (evalkit.folder / "runs").mkdir()
    client, climbing = start(), f"..%2Felsewhere%2F{outside.name}"
    before = set(evalkit.folder.rglob("*.txt"))

    for path in (
        f"/runs/{climbing}/report.html",
        f"/review/{climbing}",
        f"/compare?run={outside}&run={outside}",
        "/try/..%2F..",
        "/static/..%2Fpages.py",
        "/static/layout.html",
    ):
        assert client.get(path).status_code == 404, path
    for path, body, status in (
        (f"/runs/{climbing}/install", {}, 404),
        ("/runs/x/sync", {}, 422),
        ("/try", {"case": "p1 judge.checker.function=os:system"}, 404),
        ("/try", {"message": "Hi", "overrides": ["tools.live=null"]}, 422),
        ("/try", {"message": "Hi", "after": "../.."}, 404),
        ("/try", {"message": "a\0b"}, 422),
        ("/edit/draft", {"name": "../../stolen", "text": "Hi", "replaces": None}, 404),
        ("/edit/exam", {"cases": "test"}, 400),
        ("/improve", {"loop": "gepa loop.budget=9999"}, 400),
        ("/improve", {"loop": "gepa", "budget": "${oc.env:HOME}"}, 422),
        ("/improve/x/start", {}, 404),
        ("/edit/exam/x/start", {}, 404),
    ):
        assert client.post(path, json=body).status_code == status, (path, body)
    assert (commands, set(evalkit.folder.rglob("*.txt"))) == ([], before)


def test_what_is_typed_reaches_the_agent_as_it_is_and_stays_text(start, support, server, commands):
    typed = f"tools.live=null ${{oc.env:HOME}} ../../x $(id) {MARKUP}"
    server.brain = lambda request: MARKUP
    client = start()

    page = act(client, "/try", message=typed)
    saved = act(client, f"{page.url.path}/save", name=MARKUP, reference=MARKUP, phrases=MARKUP)
    diff = write_draft(client, MARKUP).json()["diff"]
    plan = act(client, "/improve", loop="workflow", advice=typed)
    exam = examine_draft(client, "train")
    marked = client.get(mark(client, client.get("/review"), "wrong", MARKUP).url.path + "?at=1")
    run = client.get(find(exam, 'href="([^"]*/runs/.*?)"'))

    assert server.requests[0].text == typed
    assert not [each for line in commands for each in line if re.search("HOME|img|live=null", each)]
    assert MARKUP in words(page) and MARKUP in words(run)
    for text in (diff, *(each.text for each in (page, saved, plan, exam, marked, run))):
        assert "<img" not in text


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["${oc.env:HOME}", "${", *"\\'\",[]= é", "1.10"]), min_size=1))
def test_a_name_of_the_projects_is_never_read_as_more_than_text(pieces):
    name = f"a{''.join(pieces)}b"

    assert compose.load([spell("cases", [name, "null"])]).cases == [name, "null"]


@pytest.mark.oldest_adk
def test_adk_web_chats_under_the_stubs_and_does_nothing_else(start, support, evalkit):
    client, session = start(), "/apps/support/users/user/sessions"

    def say(*parts, app="support"):
        opened = client.post(session, json={}).json()["id"]
        message = {"role": "user", "parts": parts}
        body = {"appName": app, "userId": "user", "sessionId": opened, "newMessage": message}
        return client.post("/run_sse", json=body)

    assert client.get("/list-apps").json() == ["support"]
    assert "default-src 'none'" in client.get("/dev-ui/").headers["content-security-policy"]
    assert "Friday" in say({"text": "Where is A2?"}).text
    (evalkit.folder / "support/evals/tools.yaml").write_text("")
    assert "find_order has no stub" in say({"text": "Where is A2?"}).text
    assert not support.exists()

    named = say({"fileData": {"fileUri": (evalkit.folder / "evalkit.yaml").as_uri()}})
    assert (named.status_code, "may not name one" in named.text) == (400, True)
    assert say({"text": "Hi"}, app="this").status_code == 404
    for line in (
        "GET /apps/this/app-info",
        "GET /dev/apps/support/builder?file_path=agent.py",
        "POST /dev/apps/support/builder/save",
        "POST /dev/apps/support/eval-sets",
        "POST /dev/apps/support/eval-sets/x/run",
        "GET /dev/apps/support/eval_sets/x/evals",
        "PUT /dev/apps/support/tests/x",
        "POST /dev/apps/support/tests/run",
        "POST /dev/apps/support/deploy/cloud_run",
        "POST /config/telemetry",
        f"POST {session}/x/artifacts",
        "GET /dev-ui/%2E%2E/api_server.py",
        "GET /openapi.json",
    ):
        answer = client.request(*line.split())
        assert (answer.status_code, "only the chat" in answer.text) == (404, True), line
    with pytest.raises(WebSocketDisconnect) as closed, client.websocket_connect(LIVE):
        pass
    assert "only the chat" in closed.value.reason


def test_a_port_in_use_gets_a_clear_message(evalkit):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        ran = evalkit("task=serve", f"serve.port={port}")

    assert (ran.code, f"Port {port} is in use" in ran.out) == (2, True)
    assert "Unknown key 'serve.host'" in evalkit("task=serve", "serve.host=0.0.0.0").out
