"""Keeps keys out of what is stored or shown, even where a provider or a tool echoes one."""

import json
import os
import re
from functools import cache
from typing import Any

_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|ACCESS_KEY|SECRET|SECRET_KEY|TOKEN|PASSWORD)$")
_URL_PASSWORD = re.compile(r"""(://[^/\s:@"'\\]*:)[^/\s@"'\\]+@""")
MASK = "[redacted]"


def redact(text: str) -> str:
    for secret in _secrets():
        text = text.replace(secret, MASK)
    return _URL_PASSWORD.sub(rf"\1{MASK}@", text) if "@" in text else text


def dumps(data: object, **options: Any) -> str:
    """JSON with no secret in it. `options` are those of `json.dumps`."""
    return redact(json.dumps(data, ensure_ascii=False, **options))


def reread_environment() -> None:
    """To be called after anything that may have set a key, such as loading an agent."""
    _secrets.cache_clear()


@cache
def _secrets() -> list[str]:
    found = (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name))
    return sorted(filter(_could_be_secret, found), key=len, reverse=True)


def _could_be_secret(value: str) -> bool:
    # Masking a stand-in such as "ollama" or "placeholder" would damage ordinary text.
    return len(value) >= 16 or (len(value) >= 8 and not value.isalpha() and not value.isdigit())
