import gc
import os
import re
import signal
import sys
from contextlib import ExitStack

import certifi
import hydra
import pytest
from hypothesis import settings

from evalkit._util import quiet
from support.browser import chromium, find_chromium, visit
from support.command import ROOT, Command
from support.composing import compose_from_memory
from support.programs import need
from support.school import School
from support.server import ModelServer

_CREDENTIALS = re.compile(r"^(GOOGLE_|GEMINI_|OPENAI_|MLFLOW_|EVALKIT_DEBUG)|_API_KEY$")

# Before any test module is imported: no real key, server or metadata address is ever used.
for name in list(filter(_CREDENTIALS.search, os.environ)):
    del os.environ[name]
os.environ.update(quiet.OFFLINE, NO_GCE_CHECK="true", ADK_DISABLE_LOAD_DOTENV="true")

# ADK and MLflow are many objects. With the command line's own numbers, each run would take this
# process for that one, and count them all.
gc.set_threshold(100_000, 20, 20)

# A shell starts a background job deaf to Ctrl-C, which the tests and their processes would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_collection_modifyitems(items):
    """Workers take a file at a time. With the long ones first, they all end together."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


def pytest_collection_finish():
    # What is imported lives for ever, and pytest and Hypothesis collect garbage over and over.
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    modules = len(sys.modules)
    result = yield
    if len(sys.modules) > modules + 100:  # the same for a library that is imported late
        gc.collect()
        gc.freeze()
    return result


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("slow"):
        need(False, "slow: run it with `make test-all` or `pytest --slow`")


@pytest.fixture(autouse=True)
def own_environment():
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(autouse=True)
def quick_composing(request, monkeypatch):
    if not request.path.is_relative_to(ROOT / "tests/config"):
        monkeypatch.setattr(hydra, "compose", compose_from_memory)


@pytest.fixture
def evalkit(tmp_path, monkeypatch, capsys):
    """The command line, run in this process from an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Command(tmp_path, capsys)


@pytest.fixture(scope="session")
def one_certificate(tmp_path_factory):
    """Every new client parses all trusted certificates, though loopback needs none."""
    first, end, _ = certifi.contents().partition("-----END CERTIFICATE-----")
    path = tmp_path_factory.mktemp("tls") / "one.pem"
    path.write_text(first + end)
    return path


@pytest.fixture
def server(monkeypatch, one_certificate):
    """A model on loopback, which `model=gemini` and `model=auto` now reach."""
    monkeypatch.setenv("SSL_CERT_FILE", str(one_certificate))
    with ModelServer() as running:
        monkeypatch.setenv("GOOGLE_API_KEY", running.key)
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", running.url)
        yield running


@pytest.fixture
def browse():
    """Opens a URL. Playwright holds the thread's event loop, so run evalkit before calling this."""
    program = find_chromium()
    with ExitStack() as stack:
        browsers = []

        def open_page(url, **options):
            if not browsers:
                browsers.append(stack.enter_context(chromium(program)))
            return stack.enter_context(visit(browsers[0], url, **options))

        yield open_page


@pytest.fixture
def school(evalkit, server):
    return School(evalkit, server)


@pytest.fixture(params=["gepa", "workflow"])
def loop(request):
    return f"loop={request.param}"
