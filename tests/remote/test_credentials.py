"""Credentials reach the given origin, and nothing else."""

import base64
import json
import time
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from support.remote import Scripted, case, event, stream

SECRET = "opensesame"
HEADERS = "agent.headers={Authorization:DESK_LOGIN}"


@pytest.fixture
def examine(examine, monkeypatch):
    monkeypatch.setenv("DESK_LOGIN", f"Bearer {SECRET}")
    return examine


def read_all_files():
    return "".join(p.read_text("utf-8", "replace") for p in Path().rglob("*") if p.is_file())


@pytest.mark.parametrize(
    "reply",
    [
        stream(event(f"Hello, {SECRET}.")),
        stream({"error": f"ValueError: Bearer {SECRET}"}),
        (500, f"Bad token {SECRET}"),
    ],
)
def test_a_header_is_sent_with_every_request_and_kept_nowhere(examine, bot, reply):
    bot.answer = lambda body: reply
    bot.session["state"] = {"token": SECRET}

    ran = examine(HEADERS)

    assert {headers["Authorization"] for *_, headers in bot.requests} == {f"Bearer {SECRET}"}
    assert "[redacted]" in read_all_files() and SECRET not in ran.out + read_all_files()


@pytest.mark.parametrize("end", ["/=", r"\/=", r"/\u003d", "%2F%3D"])
def test_a_grader_is_not_shown_an_echoed_header(examine, bot, server, monkeypatch, end):
    monkeypatch.setenv("DESK_LOGIN", f"Bearer {SECRET}/=")
    bot.answer = lambda body: (200, stream(event(f"Hello, {SECRET}END."))[1].replace("END", end))
    asked = case("greet", "Hi")
    asked["conversation"][0]["final_response"] = {"parts": [{"text": "Good day to you."}]}

    examine(HEADERS, cases=[asked])

    assert server.requests and SECRET not in json.dumps([each.body for each in server.requests])


def test_a_ban_on_the_mask_fails_an_agent_that_repeats_a_header(examine, bot):
    bot.answer = lambda body: stream(event(SECRET if "Tell" in str(body) else "No."))
    ban = {"assert": {"not_contains": "[redacted]"}}

    ran = examine(HEADERS, cases=[case("told", "Tell", **ban), case("kept", "Hi", **ban)])

    assert ran.statuses == {"told": "failed", "kept": "passed"}


def test_nothing_follows_a_redirect_or_a_card_to_another_origin(examine, bot):
    with Scripted() as other:
        bot.answer = lambda body: (307, "", {"Location": f"{other.url}/run_sse"})
        turn = examine(HEADERS)
        bot.pages["/list-apps"] = (302, "", {"Location": f"{other.url}/list-apps"})
        start = examine(HEADERS)
        bot.serve_card(supportedInterfaces=[{"url": other.url, "protocolBinding": "JSONRPC"}])
        card = examine(HEADERS)

    assert (turn.code, start.code, card.code, other.requests) == (3, 2, 2, [])
    assert all(other.url in each.out for each in (turn, start, card))


def test_a_redirect_within_the_origin_is_followed(examine, bot):
    bot.pages = {"/list-apps": (307, "", {"Location": "/list-apps/"}), "/list-apps/": ["bot"]}

    assert examine(HEADERS).code == 0


@pytest.mark.parametrize(
    "argument",
    [
        f"agent.url=http://me:{SECRET}@127.0.0.1:PORT",
        f"agent.url=http://{SECRET}@127.0.0.1:PORT",
        f"agent.url='http://127.0.0.1:PORT/?key={SECRET}'",
        f"agent.headers={{Authorization:'Bearer {SECRET}'}}",
        f"agent.headers={{Authorization:{SECRET}}}",
    ],
)
def test_a_secret_on_the_command_line_is_refused_and_not_shown(examine, bot, argument):
    ran = examine(argument.replace("PORT", str(bot.server_port)))

    assert ran.code == 2 and "agent.headers" in ran.out and not bot.requests
    assert SECRET not in ran.out + read_all_files()


def test_an_id_token_is_made_out_to_the_service_and_renewed(examine, bot, monkeypatch):
    def encode(data):
        return base64.urlsafe_b64encode(json.dumps(data).encode()).decode().rstrip("=")

    def issue(body):
        claims = body.decode().split(".")[1]
        audiences.append(json.loads(base64.urlsafe_b64decode(claims + "=="))["target_audience"])
        soon = {"exp": int(time.time()) + 1, "n": len(audiences)}
        return 200, json.dumps({"id_token": f"{encode({'alg': 'none'})}.{encode(soon)}.c2ln"})

    audiences, key = [], rsa.generate_private_key(65537, 2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    with Scripted() as issuer:
        issuer.answer = issue
        account = {
            "type": "service_account",
            "client_email": "exam@example.invalid",
            "token_uri": f"{issuer.url}/token",
            "private_key": key.private_bytes(*form, serialization.NoEncryption()).decode(),
        }
        Path("account.json").write_text(json.dumps(account))
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "account.json")
        ran = examine("agent.auth=google")

    tokens = [headers["Authorization"].split()[1] for *_, headers in bot.requests]
    assert ran.code == 0 and set(audiences) == {bot.url} and len(set(tokens)) == len(tokens)
    assert not any(each in read_all_files() for each in tokens)
