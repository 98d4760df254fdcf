"""Reads a provider's exception: try again, give up on the call, or stop the run?

Clients are recognised by what their exceptions hold, so that none has to be imported.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from evalkit.errors import Exit, Halt, describe
from evalkit.redaction import redact

LONGEST_WAIT = 900
"""Seconds. A provider that asks for more has no quota left for this run."""

_BROKEN_CONNECTION = {
    "OSError",  # timeouts and resets
    "TransportError",  # httpx
    "ClientConnectionError",  # aiohttp
    "ClientPayloadError",
    "ClientResponseError",
    "APIConnectionError",  # openai and LiteLLM
    "JSONDecodeError",  # a proxy's page in place of the reply
    "UnknownApiResponseError",
    "EmptyReply",
}


class EmptyReply(Exception):
    """The provider answered with neither a candidate nor a reason."""


@dataclass(frozen=True)
class Fault:
    message: str
    transient: bool = False
    overloaded: bool = False
    """Fewer calls at once would help."""
    wait: float | None = None
    """The seconds that the provider asked for."""


def diagnose(error: Exception, model: str) -> Fault | Halt:
    if isinstance(error, TimeoutError):
        return Fault(f"{model} gave no reply within limits.timeout", True, overloaded=True)
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    if not isinstance(status, int) or status < 400:
        transient = any(kind.__name__ in _BROKEN_CONNECTION for kind in type(error).__mro__)
        return Fault(redact(f"the call to {model} failed ({describe(error)})"), transient)

    body = f"{error} {getattr(error, 'body', '')}"
    said = " ".join(redact(str(getattr(error, "message", None) or error)).split())[:400]
    answer = f"({status}: {said})"
    wait = _asked_wait(error, body)
    if status in (401, 403) or "API_KEY_INVALID" in body or "API key not valid" in body:
        mend = "Check the key and its permissions."
        return Halt(f"The credentials for {model} were refused {answer}. {mend}", Exit.BAD_INPUT)
    if status == 404:
        mend = "Check the model's name and the server's address."
        return Halt(f"The model {model} was not found {answer}. {mend}", Exit.BAD_INPUT)
    spent = re.search("PerDay|insufficient_quota", body) or (not wait and "per day" in body.lower())
    if status == 402 or (status == 429 and (spent or (wait or 0) > LONGEST_WAIT)):
        return Halt(f"The quota for {model} is spent {answer}. Resume once it is renewed.")
    return Fault(
        f"{model} answered with an error {answer}",
        transient=status in (408, 429) or status >= 500,
        overloaded=status == 429,
        wait=wait and min(wait, LONGEST_WAIT),
    )


def _asked_wait(error: Exception, body: str) -> float | None:
    """The longer of the Retry-After header and the RetryInfo in a Gemini error."""
    waits = [float(each) for each in re.findall(r"retryDelay\W+(\d+(?:\.\d+)?)s", body)]
    headers = (
        getattr(error, "litellm_response_headers", None)
        or getattr(getattr(error, "response", None), "headers", None)
        or {}
    )
    header = str(headers.get("retry-after", "")).strip()
    if re.fullmatch(r"\d+(\.\d+)?", header):
        waits.append(float(header))
    elif header:
        try:
            waits.append((parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
        except (ValueError, TypeError):
            return max(waits, default=None)
    return max(waits, default=None)
