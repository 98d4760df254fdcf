import pytest

from support.remote import Scripted


@pytest.fixture
def bot(monkeypatch, one_certificate):
    monkeypatch.setenv("SSL_CERT_FILE", str(one_certificate))
    with Scripted() as server:
        yield server
