"""Reads a provider's exception: try again, give up on the call, or stop the run?

Clients are recognised by what their exceptions hold, so that none has to be imported.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from evalkit._util.errors import ErrorKind, Exit, Halt, describe
from evalkit._util.redaction import redact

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

_KINDS: dict[int, ErrorKind] = {
    **dict.fromkeys((400, 403, 404, 413, 415, 422), "refused"),
    **dict.fromkeys((429, 502, 503, 529), "outage"),
}

# Providers give these no status of their own, so only their words tell them apart.
_NO_QUOTA = re.compile(r"\b(limit: |quota_limit_value\W+)0(?!\.?\d)")
_NO_MONEY = re.compile(r"credits are depleted|spend(ing)? cap|credit balance is too low")
_WRONG_COUNTRY = re.compile(
    "location is not supported|not available in your country|unsupported_country"
)
_ONE_RESOURCE = re.compile(r"access the File|[Cc]ached ?[Cc]ontent\b|storage\.objects\.get")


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
    kind: ErrorKind | None = None
    """`None` where either the request or the provider may be at fault, as with a 500."""


def diagnose(error: Exception, model: str) -> Fault | Halt:
    if isinstance(error, TimeoutError):
        return Fault(f"{model} gave no reply within limits.timeout", True, overloaded=True)
    status = _status(error)
    if status is None:
        transient = any(kind.__name__ in _BROKEN_CONNECTION for kind in type(error).__mro__)
        message = redact(f"the call to {model} failed ({describe(error)})")
        unreachable = transient and not isinstance(error, EmptyReply)
        return Fault(message, transient, kind="outage" if unreachable else None)

    text = _response_text(error)
    body = f"{error} {getattr(error, 'body', '')} {text}"
    said = " ".join(redact(str(getattr(error, "message", None) or text or error)).split())[:400]
    answer = f"({status}: {said})"
    wait = asked_wait(_headers(error), body)
    if mend := _config_mistake(status, body, model, answer):
        return Halt(mend, Exit.BAD_INPUT)
    if status < 500 and _NO_MONEY.search(body):
        return Halt(
            f"The credit or the spending cap for {model} is used up {answer}. "
            "Add credit or raise the cap, then resume."
        )
    spent = re.search("PerDay|insufficient_quota", body) or (not wait and "per day" in body.lower())
    if status == 402 or (status == 429 and (spent or (wait or 0) > LONGEST_WAIT)):
        return Halt(f"The quota for {model} is spent {answer}. Resume once it is renewed.")
    return Fault(
        f"{model} answered with an error {answer}",
        transient=status in (408, 429, 499) or status >= 500,
        overloaded=status == 429,
        wait=wait and min(wait, LONGEST_WAIT),
        kind=_KINDS.get(status),
    )


def _config_mistake(status: int, body: str, model: str, answer: str) -> str | None:
    """The message for a reply that every call will get until the user changes something."""
    if status in (403, 404) and _ONE_RESOURCE.search(body):
        return None
    if status in (400, 403) and _WRONG_COUNTRY.search(body):
        return (
            f"{model} is not served to this machine's location {answer}. "
            "Run from a supported country, or use Vertex or another provider."
        )
    if status == 429 and _NO_QUOTA.search(body):
        return (
            f"This key has no quota for {model}, and waiting will not help {answer}. "
            "Enable billing for its project, or choose another model."
        )
    if status in (401, 403) or "API_KEY_INVALID" in body or "API key not valid" in body:
        mend = "Check the key and its permissions."
        if status == 403:
            mend += " On Google Cloud, a new project or role can take two minutes to take effect."
        return f"The credentials for {model} were refused {answer}. {mend}"
    if status == 404:
        mend = "Check the model's name and the server's address."
        return f"The model {model} was not found {answer}. {mend}"
    return None


def _status(error: Exception) -> int | None:
    """Each client keeps it elsewhere: OpenAI and LiteLLM, google-genai, then httpx (Apigee)."""
    found = (
        getattr(error, "status_code", None),
        getattr(error, "code", None),
        getattr(getattr(error, "response", None), "status_code", None),
    )
    return next((each for each in found if isinstance(each, int) and each >= 400), None)


def _response_text(error: Exception) -> str:
    """httpx leaves the provider's words out of its exception."""
    try:
        text = getattr(getattr(error, "response", None), "text", "")
    except RuntimeError:  # a stream that was never read
        return ""
    return text if isinstance(text, str) else ""


def _headers(error: Exception) -> Mapping[str, str]:
    return (
        getattr(error, "litellm_response_headers", None)
        or getattr(getattr(error, "response", None), "headers", None)
        or {}
    )


def asked_wait(headers: Mapping[str, str], body: str) -> float | None:
    """The longer of the Retry-After header and the RetryInfo in a Gemini error."""
    waits = [float(each) for each in re.findall(r"retryDelay\W+(\d+(?:\.\d+)?)s", body)]
    header = str(headers.get("retry-after", "")).strip()
    if re.fullmatch(r"\d+(\.\d+)?", header):
        waits.append(float(header))
    elif header:
        with suppress(ValueError, TypeError):
            waits.append((parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    return max(waits, default=None)
