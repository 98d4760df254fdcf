"""Every secret here is made up."""

import html
import json
from urllib.parse import quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit._util import redaction
from evalkit._util.redaction import MASK, dumps, redact, redact_json

AWKWARD = "Wm4otter\\t\"é'&<9 !x"
PEM = "-----BEGIN KEY-----\nTUFERVVQbGluZTAx0001\nTUFERVVQbGluZTAy0002\n-----END KEY-----"


@pytest.fixture
def export(monkeypatch):
    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        redaction.reread_environment()

    monkeypatch.setattr(redaction, "_remembered", set())
    yield set_variables
    redaction.reread_environment()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PGPASSWORD", "tiger-lily-9"),
        ("MYSQL_PWD", "tiger-lily-9"),
        ("SMTP_PASS", "correct horse battery"),
        ("db_password", "tiger-lily-9"),
        ("STRIPE_KEY", "sk_test_made_up"),
        ("STRIPE_KEY_LIVE", "7Hq2mZ81xKp0"),
        ("SECRET_KEY_BASE", "9f86d081884c7d65"),
        ("GITHUB_PAT", "ghp_0a1B2c3D4e5F"),
        ("OPENAI_API_KEY_2", "0b6e2f3a-77c1-4d0e"),
    ],
)
def test_a_secret_is_known_by_its_name(export, name, value):
    export(**{name: value})
    assert redact(f"Sent {value}.") == f"Sent {MASK}."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SORT_KEY", "created_at"),
        ("PARTITION_KEY", "customerAccountId"),
        ("S3_KEY", "reports/2026/q1.csv"),
        ("GOOGLE_APPLICATION_CREDENTIALS", __file__),
        ("STRIPE_PUBLISHABLE_KEY", "pk_test_7Hq2mZ81xKp0"),
        ("KMS_KEY_ID", "0b6e2f3a-77c1-4d0e"),
        ("TOKEN_URL", "https://example.com/a1b2c3"),
        ("MONKEY", "7Hq2mZ81xKp0"),
        ("OLDPWD", "/srv/app-7Hq2"),
        ("PGPASSWORD", "postgres"),
    ],
)
def test_an_ordinary_value_stays(export, name, value):
    export(**{name: value})
    assert redact(value) == value


@pytest.mark.parametrize(
    "quoted",
    [
        str,
        repr,
        json.dumps,
        html.escape,
        quote_plus,
        lambda text: str(text.encode()),
        lambda text: repr(ValueError(json.dumps({"password": text}))),
        lambda text: text.replace("\n", "\n    "),
    ],
)
def test_no_quoting_hides_a_secret(export, quoted):
    export(DB_PASSWORD=AWKWARD, SIGNING_KEY=PEM)
    stored = dumps({quoted(AWKWARD): [quoted(PEM)]})
    assert "otter" not in stored and "TUFERVVQ" not in stored
    assert json.loads(redact_json(json.dumps({quoted(AWKWARD): [quoted(PEM)]}))) == json.loads(
        stored
    )


def test_masking_keeps_the_shape_of_json(export):
    export(A_TOKEN="1234.5678", B_TOKEN="nine-lives", C_TOKEN='a", "b": "', D_TOKEN="7" * 16)
    innocent = {"cost": 1234.5678, "text": "\nine-lives", "x": "a", "b": "c"}
    urls = {"db://u:one@h": 1, "db://u:two@h": int("7" * 16)}

    assert json.loads(dumps(innocent)) == innocent
    assert redact_json(text := json.dumps(innocent, indent=1)) == text
    assert list(json.loads(dumps(urls)).values()) == [1, MASK]


def test_a_secret_that_is_not_in_the_environment_can_be_remembered(export):
    redaction.remember({"BANK_TOKEN": "tiger-lily-9", "BANK": "first-bank-9", "BARE": None})
    redaction.reread_environment()
    assert redact("tiger-lily-9 first-bank-9") == f"{MASK} first-bank-9"


@pytest.mark.parametrize("password", ["pw", "it's", 'a"b', "a\\b", "p@ss", "12345", "a:b"])
def test_a_password_in_a_url(password):
    assert json.loads(dumps(f"db://me:{password}@host/x")) == f"db://me:{MASK}@host/x"


@pytest.mark.parametrize(
    "text",
    ['{"url":"http://host:80","to":"a@b.c"}', "['http://h:{port}','a@b.c']", "ssh://git@host:22"],
)
def test_a_url_with_no_password_stays(text):
    assert redact(text) == text


@given(st.lists(st.sampled_from(["db://", "u", ":", "@", '"', "\\", ",", " ", "80"])).map("".join))
def test_json_holds_the_masked_text_and_masking_again_changes_nothing(text):
    assert json.loads(dumps([text, text])) == [redact(text)] * 2
    assert redact(redact(text)) == redact(text)
