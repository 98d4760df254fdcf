"""The headers that say who is calling. Their values are masked wherever they turn up."""

import asyncio
import json
import os
import re
from collections.abc import Mapping
from typing import Any

from google.auth.exceptions import GoogleAuthError

from evalkit._util import redaction
from evalkit._util.errors import BadInput, describe
from evalkit.adk.models.credentials import origin
from evalkit.config.agent import AgentOptions

_SECRET_HEADER = re.compile("auth|key|token|secret|password|cookie|signature", re.IGNORECASE)
_SHORTEST_SECRET = 6


class Credentials:
    def __init__(self, options: AgentOptions, audience: str) -> None:
        """`audience` is the origin that an ID token is made out to."""
        self._secrets: set[str] = set()
        """In each of their spellings."""
        self._fixed = {name: _read(name, each) for name, each in (options.headers or {}).items()}
        self._id_token = _find_id_token(audience) if options.auth else None
        self._refreshing = asyncio.Lock()
        sources = [origin(each) for each in (options.headers or {}).values()]
        self.source = ", ".join(filter(None, [*sources, options.auth and "a Google ID token"]))
        """Where they came from, for the user."""
        self.remember(self._fixed)

    async def read_headers(self) -> dict[str, str]:
        """Raises `GoogleAuthError` if an expired token cannot be renewed."""
        if self._id_token is None:
            return self._fixed
        from google.auth.transport.requests import Request

        async with self._refreshing:
            if not self._id_token.valid:
                await asyncio.to_thread(self._id_token.refresh, Request())
        # Cloud Run checks this one first, which leaves `Authorization` to the application.
        taken = "authorization" in map(str.lower, self._fixed)
        name = "X-Serverless-Authorization" if taken else "Authorization"
        self.remember(token := {name: f"Bearer {self._id_token.token}"})
        return self._fixed | token

    def remember(self, headers: Mapping[str, str]) -> None:
        for name, value in headers.items():
            # A server may echo a token without its scheme, such as `Bearer`.
            for each in {value, value.split()[-1]} - self._secrets:
                named = _SECRET_HEADER.search(name) and len(each) >= _SHORTEST_SECRET
                if named or redaction.secrets_in({"KEY": each}):
                    self._secrets |= redaction.spell(each)
                    redaction.remember_value(each)

    def mask(self, data: Any) -> Any:
        """For the JSON that the agent sends, which a grader or a simulated user would pass on."""
        # Not the server's own text, in which any character may be escaped.
        text = json.dumps(data, ensure_ascii=False) if self._secrets else ""
        echoed = any(each in text for each in self._secrets)
        return redaction.redact_data(data) if echoed else data


def _read(header: str, variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        # A secret given in place of its variable's name must not be shown.
        named = f"{variable}, which" if variable.isupper() else "a variable that"
        raise BadInput(
            f"agent.headers takes {header} from {named} is not set. "
            "Export it, or put it in a .env file."
        )
    if not (value.isascii() and value.isprintable()):
        raise BadInput(f"{variable} cannot be sent as {header}: it must be one line of ASCII.")
    return value


def _find_id_token(audience: str) -> Any:
    from google.oauth2 import id_token

    try:
        return id_token.fetch_id_token_credentials(audience)  # type: ignore[no-untyped-call]
    except GoogleAuthError as error:
        raise BadInput(
            f"agent.auth=google found no service account ({describe(error)}). Set "
            "GOOGLE_APPLICATION_CREDENTIALS to the file of one. To call as yourself, put "
            '"Bearer $(gcloud auth print-identity-token)" in a variable that agent.headers names.'
        ) from None
