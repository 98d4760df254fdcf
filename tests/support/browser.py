"""Headless Chromium that can reach one file or one loopback server, and nothing else."""

import re
import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from support.programs import need

PATIENCE = 180_000

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def find_chromium():
    path = next(filter(None, map(shutil.which, _NAMES)), None)
    need(path, "Chromium is not on PATH: apt install chromium")
    return path


@contextmanager
def chromium(path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@dataclass
class Visit:
    page: object
    errors: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """Requests for anything but the file or the server that was opened."""


@contextmanager
def visit(browser, url, *, width=1280, height=900, **options):
    context = browser.new_context(viewport={"width": width, "height": height}, **options)
    seen = Visit(context.new_page())
    own = url if url.startswith("file:") else f"http://{urlsplit(url).netloc}/"

    def refuse(route):
        seen.refused.append(route.request.url)
        route.abort()

    context.route(re.compile(f"^(?!{re.escape(own)})"), refuse)
    # MLflow's assistant could have the server look for model providers.
    context.route(re.compile("/mlflow/assistant/"), lambda route: route.abort())
    seen.page.on("pageerror", lambda error: seen.errors.append(str(error)))
    seen.page.on("console", lambda line: line.type == "error" and seen.errors.append(line.text))
    try:
        seen.page.goto(url)
        yield seen
    finally:
        context.close()


def enter(browse, link):
    seen = browse(link)
    seen.page.context.set_default_timeout(PATIENCE)
    go(seen.page, "Try")
    return seen, seen.page


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def see(page, text):
    page.get_by_text(text).locator("visible=true").first.wait_for()


def go(page, screen):
    page.get_by_role("navigation").get_by_role("link", name=screen).click()
    page.wait_for_load_state()
