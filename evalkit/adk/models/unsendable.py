"""Tells a call that failed on a tool's result, which is the agent's doing, from a provider's fault.

It is asked only after a call has failed, because clients differ in what they can send: Gemini's
refuses a `Decimal`, and LiteLLM sends its text.
"""

import json
import traceback

from google.adk.models import LlmRequest
from google.genai import types
from pydantic_core import PydanticSerializationError

NOT_JSON = "Invalid JSON payload"
"""Google's answer to NaN and Infinity, which Python writes although JSON lacks them."""


class UnsendableResult(Exception):
    """The message says what is wrong with the result."""

    def __init__(self, tool: str, why: str) -> None:
        super().__init__(why)
        self.tool = tool


def check_tool_results(request: LlmRequest, error: Exception) -> None:
    """Raises `UnsendableResult` if a tool's result is why the request failed with this error."""
    if not _is_about_encoding(error):
        return
    parts = [part for content in request.contents for part in content.parts or []]
    for result in reversed([part.function_response for part in parts if part.function_response]):
        if why := _try_encoding(result, str(error)):
            raise UnsendableResult(result.name or "", why) from error


def _is_about_encoding(error: Exception) -> bool:
    modules = {
        frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)
    }
    return (
        "json.encoder" in modules
        or isinstance(error, RecursionError | PydanticSerializationError)
        or NOT_JSON in str(error)
    )


def _try_encoding(result: types.FunctionResponse, failure: str) -> str | None:
    """Why the result cannot be encoded, where that agrees with how the call failed."""

    def refuse_named(value: object) -> None:
        if f"type {type(value).__name__} " in failure:
            raise TypeError(f"it holds a value of type {type(value).__name__}")

    encoder = json.JSONEncoder(allow_nan=NOT_JSON not in failure, default=refuse_named)
    try:
        # Some clients encode the result as it is, and others what pydantic makes of it.
        encoder.encode(result.response)
        encoder.encode(result.model_dump(include={"response"}))
    except RecursionError:
        return "it is nested too deeply"
    except (TypeError, ValueError) as error:
        return str(error)
    return None
