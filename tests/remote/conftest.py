import pytest

from support.remote import GREET, Scripted, exam


@pytest.fixture
def bot(monkeypatch, one_certificate):
    monkeypatch.setenv("SSL_CERT_FILE", str(one_certificate))
    with Scripted() as server:
        yield server


@pytest.fixture
def examine(evalkit, bot):
    return lambda *more, cases=(GREET,): evalkit(f"agent.url={bot.url}", *exam(*cases), *more)
