"""Talks to a workbench as its pages do."""

import html
import re

from starlette.testclient import TestClient

PORT, TOKEN = 8700, "the-token-of-this-start"
ORIGIN = f"http://127.0.0.1:{PORT}"
ROOT = f"/{TOKEN}"


class Client(TestClient):
    """Takes a route's path, a path as a page gives it, or a whole URL."""

    def __init__(self, app):
        super().__init__(app, ORIGIN + ROOT, headers={"origin": ORIGIN})

    def request(self, method, url, **options):
        return super().request(method, str(url).removeprefix(ROOT), **options)


def act(client, address, **body):
    """Posts a form, and gives the page that it leads to, if it names one."""
    answer = client.post(address, json=body)
    assert answer.status_code == 200, answer.text
    following = answer.json().get("address")
    return following and client.get(following.partition("#")[0])


def words(page):
    """What a page says, with what its folds hold."""
    assert page.status_code == 200, page.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.text)).split())


def find(page, pattern):
    return html.unescape(re.search(pattern, page.text)[1])


def write_draft(client, text):
    page = client.get("/edit")
    name, version = find(page, 'data-name="(.*?)"'), find(page, 'data-version="(.*?)"')
    return client.post("/edit/draft", json={"name": name, "text": text, "replaces": version})


def mark(client, page, label, note=""):
    """Presses Right or Wrong on a page of Review."""
    body = {
        "case": find(page, 'name="case" data-value=\'"(.*?)"\''),
        "repeat": find(page, 'name="repeat" value="(.*?)"'),
        "replaces": find(page, 'name="replaces" value="(.*?)"'),
    }
    return client.post(page.url.path, json=body | {"label": label, "note": note})
