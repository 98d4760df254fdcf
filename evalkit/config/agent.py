"""The `agent` section: which agent is examined, and how one that runs elsewhere is reached."""

import re
from collections.abc import Collection
from typing import Any, Literal
from urllib.parse import urlsplit

from evalkit._util.errors import BadInput
from evalkit._util.options import Options

_RESOURCE = re.compile(r"projects/[\w.:-]+/locations/[a-z0-9-]+/reasoningEngines/[\w-]+")
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class AgentOptions(Options):
    kind: Literal["default", "adk"]
    path: str | None = None
    url: str | None = None
    app: str | None = None
    headers: dict[str, str] | None = None
    auth: Literal["google"] | None = None


def settle_agent(section: dict[str, Any], given: Collection[str]) -> dict[str, Any]:
    """The section with one agent in it. `given` holds the keys that the command sets."""
    section = dict(section)
    if section.get("path") and section.get("url"):
        if ("agent.path" in given) == ("agent.url" in given):
            raise BadInput("Give agent.path or agent.url, not both.")
        section["url" if "agent.path" in given else "path"] = None
    if section.get("url"):
        section["url"] = check_address(section["url"], "agent.url")
    _check_headers(section.get("headers") or {})
    return section | ({"kind": "adk"} if section.get("path") or section.get("url") else {})


def is_resource(address: str) -> bool:
    """Whether it names an Agent Engine."""
    return bool(_RESOURCE.fullmatch(address))


def check_address(value: object, key: str) -> str:
    """Its errors never show the value, which may hold a secret."""
    address = str(value).strip().rstrip("/")
    if is_resource(address):
        return address
    try:
        url = urlsplit(address)
        is_url = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_url = False
    if not is_url or not address.isprintable() or " " in address:
        raise BadInput(
            f"{key} must be a URL, such as http://127.0.0.1:8000, or the name that `adk deploy` "
            "printed: projects/PROJECT/locations/REGION/reasoningEngines/ID."
        )
    if "@" in url.netloc or "?" in address or "#" in address:
        raise BadInput(
            f"{key} may hold no password and no query, since runs and reports show it. Put a "
            "secret in a variable, and name that: 'agent.headers={Authorization:MY_VARIABLE}'."
        )
    return address


def _check_headers(headers: object) -> None:
    if not isinstance(headers, dict) or not all(
        _HEADER.fullmatch(str(name)) and str(variable).isidentifier()
        for name, variable in headers.items()
    ):
        raise BadInput(
            "agent.headers takes, for each header, the name of the environment variable that "
            "holds its value, and never the value: 'agent.headers={Authorization:MY_VARIABLE}'."
        )
