"""Keeps keys out of what is stored or shown, even where a provider or a tool echoes one.

Mask a value before it is serialised or cut short. `redact` is for prose: run over JSON, it could
match a number or half of an escape.
"""

import html
import json
import os
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, quote_plus

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")

MASK = "[redacted]"

_SECRET_NAME = re.compile(
    r"(PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|(API|ACCESS|SECRET)_?KEY|_PWD|_PASS)$", re.IGNORECASE
)
# STRIPE_KEY holds a secret and SORT_KEY does not, so under these names the value decides.
_DOUBTFUL_NAME = re.compile(
    r"(?!.*(PUBLIC|PUBLISHABLE|_(ID|NAME|FILE|PATH|DIR|URL|URI|ARN)$))"
    r"(.*_)?(KEYS?|APIKEY|PAT|CREDENTIALS?|PASSWORD|SECRETS?|TOKEN)(_|\d*$)",
    re.IGNORECASE,
)
_WORD = re.compile(r"([A-Z]{1,14}|[A-Z]?[a-z]{1,14}([A-Z][a-z]{2,13})*(Id)?)\d{0,2}|\d{0,4}")
_KEY_PREFIX = re.compile(r"[sr]k[_-]")
_KEY_LINE = re.compile(r"[\w+/=-]{16,}")
_URL_PASSWORD = re.compile(
    r"""(://[^/\s:@"'\\]*:)
    (?!\d+["'\\])                           # a port, at the end of a quoted URL
    (?:(?!["'][,:)\]}>])[^/\s@])+@          # a quote may be in the password, unless it ends a value
    (?:[\w!$%^*+~-]*@)*                     # so may an @
    """,
    re.VERBOSE,
)
_JSON_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"')

_remembered: set[str] = set()


def redact(text: str) -> str:
    for spelling in _spellings():
        text = text.replace(spelling, MASK)
    return _URL_PASSWORD.sub(rf"\1{MASK}@", text) if "@" in text else text


def redact_data(data: Any) -> Any:
    """JSON data of the same shape, with no secret in its values or its keys."""
    if isinstance(data, str):
        return redact(data)
    if isinstance(data, list | tuple):
        return list(map(redact_data, data))
    if isinstance(data, dict):
        masked = {}
        for key, value in data.items():
            name = redact_data(key)
            while name in masked:  # two keys that differ only in a secret
                name += "'"
            masked[name] = redact_data(value)
        return masked
    return MASK if isinstance(data, int) and str(data) in _spellings() else data


def redact_model(model: M) -> M:
    """The model as it would be read back from a run folder."""
    data = json.loads(model.model_dump_json(exclude_unset=True))
    masked = redact_data(data)
    return model if masked == data else model.model_validate_json(json.dumps(masked))


def dumps(data: object, **options: Any) -> str:
    """JSON with no secret in it. `options` are those of `json.dumps`."""
    text = json.dumps(data, ensure_ascii=False, **options)
    if _may_hold_secret(text):
        return json.dumps(redact_data(json.loads(text)), ensure_ascii=False, **options)
    return text


def redact_json(text: str) -> str:
    """For JSON that is already text: each string is read and masked, and the layout stays."""

    def mask(string: re.Match[str]) -> str:
        value = json.loads(string[0])
        return string[0] if (masked := redact(value)) == value else f'"{_as_json(masked)}"'

    return _JSON_STRING.sub(mask, text) if "\\u" in text or _may_hold_secret(text) else text


def reread_environment() -> None:
    """To be called after anything that may have set a key, such as loading an agent."""
    _spellings.cache_clear()


def remember(variables: Mapping[str, str | None]) -> None:
    """Masks the secrets among these from now on, whether or not they are in the environment."""
    _remembered.update(secrets_in(variables))
    reread_environment()


def remember_value(secret: str) -> None:
    """For one that is known to be a secret, whatever it looks like."""
    _remembered.add(secret)
    reread_environment()


def secrets_in(variables: Mapping[str, str | None]) -> set[str]:
    values = {name: value.strip() for name, value in variables.items() if value}
    return {value for name, value in values.items() if _is_secret(name, value)}


def _may_hold_secret(json_text: str) -> bool:
    """Searching the whole text is much quicker than visiting each value, and most hold nothing."""
    has_url = "@" in json_text and "://" in json_text
    return has_url or any(_as_json(each) in json_text for each in _spellings())


@cache
def _spellings() -> list[str]:
    """Longest first, so that no secret is left in part because it holds another."""
    secrets = secrets_in(os.environ) | _remembered
    found = {spelling for secret in secrets for spelling in spell(secret)}
    return sorted(found, key=lambda each: (-len(each), each))


def _is_secret(name: str, value: str) -> bool:
    # Masking a dummy key such as "ollama" or "placeholder" would damage ordinary text.
    if len(value) < (16 if value.isalpha() or value.isdigit() else 8):
        return False
    if _SECRET_NAME.search(name):
        return True
    return bool(_DOUBTFUL_NAME.match(name)) and not _is_ordinary(value)


def _is_ordinary(value: str) -> bool:
    """A file's path, or words such as `created_at` and `reports/2026/q1.csv`."""
    words = all(map(_WORD.fullmatch, re.split(r"[\s_.,:/~-]", value)))
    return (words and not _KEY_PREFIX.match(value)) or os.path.exists(value)  # noqa: PTH110


def spell(secret: str) -> set[str]:
    """The forms in which a tool or an error message may have quoted it before evalkit sees it."""
    found = {secret, " ".join(secret.split())}
    for _ in range(2):  # as in the repr of an error that holds a JSON body
        found |= {escape(each) for each in found for escape in _ESCAPES}
    raw = secret.encode(errors="replace")
    found |= {quote(raw), quote(raw, safe=""), quote_plus(raw), html.escape(secret)}
    # A private key's lines get indented, numbered or shown alone.
    return found | set(filter(_KEY_LINE.fullmatch, re.split(r"[\r\n]|\\n", secret)))


@cache
def _as_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


_ESCAPES: tuple[Callable[[str], str], ...] = (
    _as_json,
    lambda text: json.dumps(text)[1:-1],
    lambda text: repr(text)[1:-1],
    lambda text: repr(f'"{text}')[2:-1],  # among double quotes, repr escapes the single ones
    lambda text: repr(text.encode(errors="replace"))[2:-1],
)
