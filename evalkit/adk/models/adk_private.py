"""What this package takes from ADK without a promise. tests/adk fails when it moves."""

import copy
import inspect
from contextlib import suppress
from typing import Any

from google.adk.models import BaseLlm, Gemini
from google.adk.utils import model_name_utils


def is_a(value: object, *class_names: str) -> bool:
    """`isinstance` by name, for classes that are slow to import or that an older ADK lacks."""
    return any(kind.__name__ in class_names for kind in type(value).__mro__)


def route_calls(llm: BaseLlm, to: BaseLlm) -> BaseLlm:
    """A copy of `llm`, of its class and with its fields, whose calls `to` answers.

    No public hook can retry one call and keep the model's class.
    """
    twin = copy.copy(llm)
    vars(twin)["generate_content_async"] = to.generate_content_async
    return twin


def find_answerer(model: str | BaseLlm) -> object:
    """The model itself, or the one to which `route_calls` sent its calls."""
    return getattr(getattr(model, "generate_content_async", None), "__self__", None)


def reads_gemini_credentials(llm: Gemini) -> bool:
    """Whether the model's client takes its credentials from Gemini's usual variables."""
    if llm.client or llm.client_kwargs or llm.model.startswith("projects/"):
        return False
    if is_a(llm, "ApigeeLlm"):
        return vars(llm)["_api_type"] == "genai" and not vars(llm)["_isvertexai"]
    return inspect.getattr_static(llm, "api_client") is vars(Gemini)["api_client"]


async def skip_proxy_lookups(llm: Gemini) -> None:
    """Stops aiohttp from looking for a proxy and a `.netrc` before each call.

    That takes a call's CPU time from 1.3 to 1.7 ms, and adds about a tenth to an exam's, which is
    all that the target of 1.1 times a bare Runner allows. The call also waits for a thread, behind
    every tool that uses `asyncio.to_thread`.
    """
    with suppress(AttributeError):  # another google-genai is only slower
        client = llm.api_client._api_client
        if client._use_aiohttp():
            (await client._get_aiohttp_session())._trust_env = False


def fallbacks(llm: BaseLlm) -> list[str | BaseLlm]:
    """The models that a `FallbackModel` tries. Any other model has none."""
    return list(vars(llm)["models"]) if is_a(llm, "FallbackModel") else []


def litellm_arguments(llm: BaseLlm) -> dict[str, Any]:
    """What a `LiteLlm` was given to pass on to LiteLLM, such as `api_base`."""
    return dict((llm.__pydantic_private__ or {})["_additional_args"])


def allows_built_in_tools(model: str) -> bool:
    """The test that ADK's built-in tools apply to a model's name."""
    return (
        model_name_utils.is_gemini_model(model)
        or model_name_utils.is_gemini_model_id_check_disabled()
    )
