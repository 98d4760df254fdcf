"""A Gemini call heeds a proxy and a .netrc, and looks for neither where there is none."""

import os
from base64 import b64encode

import aiohttp.client
import pytest

from support.server import ModelServer, simulating


@pytest.fixture
def lookups(server, monkeypatch, tmp_path):
    for name in [each for each in os.environ if each.lower().endswith(("_proxy", "netrc"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    server.brain = simulating("dinner")
    made, look_up = [], aiohttp.client.get_env_proxy_for_url
    monkeypatch.setattr(
        aiohttp.client, "get_env_proxy_for_url", lambda url: made.append(url) or look_up(url)
    )
    return made


def test_no_thread_is_needed_to_find_that_there_is_no_proxy(evalkit, server, lookups):
    assert evalkit("cases=[p1,p2]").code == 0
    assert server.requests and not lookups


def test_a_proxy_is_used(evalkit, server, lookups, monkeypatch):
    with ModelServer(server.brain) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert evalkit("cases=p1").code == 0

    assert lookups and not server.requests
    assert proxy.requests[0].path.startswith(server.url)


def test_a_netrc_is_used(evalkit, server, lookups, tmp_path):
    (tmp_path / ".netrc").write_text("machine 127.0.0.1 login ann password sesame")
    (tmp_path / ".netrc").chmod(0o600)

    assert evalkit("cases=p1").code == 0
    basic = b64encode(b"ann:sesame").decode()
    assert server.requests[0].headers["authorization"] == f"Basic {basic}"
