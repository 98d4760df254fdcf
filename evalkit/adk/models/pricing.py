"""What a call costs: at the user's own prices, or else at the list prices of the moment."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from google.adk.models import BaseLlm, Gemini, LLMRegistry

from evalkit.adk.models import adk_private, model_table
from evalkit.adk.models.adk_private import is_a
from evalkit.adk.models.endpoints import Endpoint
from evalkit.config.models import LIST_CURRENCY, Prices
from evalkit.core.usage import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_OWN_HOSTS = {"openai": "api.openai.com", "anthropic": "api.anthropic.com"}

_ADDRESSED = ("azure", "azure_ai", "databricks")
"""Hosted services at which every customer has an address of their own."""


@dataclass(frozen=True)
class Price:
    """That of one model. Either half may be given, and the other is then the table's."""

    given: Prices
    listed: ModelInfo | None
    """Where both halves are given, it only tells the discount for cached input."""

    @property
    def is_free(self) -> bool:
        return self.given.price_in == self.given.price_out == 0

    def cost(self, used: Usage) -> float:
        listed, cached_share = (0.0, 0.0), 1.0
        if self.listed:
            listed = model_table.rates(self.listed, used.input_tokens)
            cached_share = model_table.cached_share(self.listed, used.input_tokens)
        rate_in, rate_out = (
            table if own is None else own / 1e6
            for own, table in zip((self.given.price_in, self.given.price_out), listed, strict=True)
        )
        billed_in = used.input_tokens - used.cached_tokens * (1 - cached_share)
        return billed_in * rate_in + used.output_tokens * rate_out


class Pricer:
    """Finds the price of whichever model answers at one endpoint."""

    def __init__(
        self, endpoint: Endpoint, by_model: Mapping[str, Prices], key: str, currency: str | None
    ) -> None:
        """`key` is the config group that chose the endpoint, such as `grader`."""
        self._endpoint = endpoint
        self._by_model = by_model
        self._key = key
        self._other_currency = currency if currency != LIST_CURRENCY else None
        self._clients = _clients(endpoint.llm)
        self._found: dict[tuple[str, str], Price | None] = {}

    def find(self, asked: str, answered: str = "") -> Price | None:
        """`asked` is the model that the request names, and `answered` the one in the reply."""
        if (asked, answered) not in self._found:
            self._found[asked, answered] = self._look_up(asked, answered or asked)
        return self._found[asked, answered]

    def list_reachable(self, asked: str) -> list[str]:
        """The models that may answer a request for this one: a `FallbackModel` has several."""
        return [each.model for each in self._clients] if len(self._clients) > 1 else [asked]

    def list_unpriced(self, asked: str) -> list[str]:
        if self._endpoint.simulated:
            return []
        return [name for name in self.list_reachable(asked) if self.find(name) is None]

    def explain(self, model: str) -> str:
        price = f"price in {self._other_currency}" if self._other_currency else "price"
        return (
            f"No {price} is known for {model}. Give that of a million tokens (0 if it is free) in "
            f"{self._key}.price_in and {self._key}.price_out, or by model in prices=FILE."
        )

    def _look_up(self, asked: str, answered: str) -> Price | None:
        # A reply from the cache no longer says which of a `FallbackModel`'s clients was asked.
        client = max(
            self._clients,
            key=lambda each: (
                strip_provider(answered).startswith(strip_provider(each.model)),
                each.model == asked,
            ),
        )
        if len(self._clients) > 1:
            asked = client.model
        options = self._endpoint.options
        given = (
            self._by_model.get(answered)
            or self._by_model.get(asked)
            or Prices(price_in=options.price_in, price_out=options.price_out)
        )
        listed = _find_listing(client, self._endpoint.address, asked, answered)
        if (not listed or self._other_currency) and None in (given.price_in, given.price_out):
            return None
        return Price(given, listed or model_table.find_prices(None, strip_provider(asked)))


def _clients(llm: BaseLlm) -> list[BaseLlm]:
    fallbacks = (
        LLMRegistry.new_llm(each) if isinstance(each, str) else each
        for each in adk_private.fallbacks(llm)
    )
    return [client for each in fallbacks for client in _clients(each)] or [llm]


def _find_listing(llm: BaseLlm, address: str, asked: str, answered: str) -> ModelInfo | None:
    """The table's entry, if the model is served by the provider whose prices it holds."""
    if isinstance(llm, Gemini):
        # Only Google serves Gemini, so another address is a gateway to it, unless the reply names
        # some other model. A tuned model has an endpoint, and prices of its own.
        if "/endpoints/" in asked or not strip_provider(answered).startswith("gemini"):
            return None
        provider, names = "google", [strip_provider(answered), strip_provider(asked)]
    else:
        provider = _find_provider(llm, asked)
        if not provider or _is_redirected(llm, provider, address):
            return None
        names = [each.removeprefix(f"{provider}/") for each in (answered, asked)]
    return next(filter(None, (model_table.find_prices(provider, name) for name in names)), None)


def _find_provider(llm: BaseLlm, model: str) -> str:
    """In LiteLLM's words. Empty for a class of the user's own, which may call anything."""
    if is_a(llm, "LiteLlm"):
        named = adk_private.litellm_arguments(llm).get("custom_llm_provider")
        prefix, slash, _ = model.partition("/")
        return str(named or (prefix if slash else _ask_litellm(model)))
    classes = {
        "Claude": "vertex_ai",
        "AnthropicLlm": "anthropic",
        "AzureOpenAIResponsesLlm": "azure",
        "OpenAIResponsesLlm": "openai",
        "OpenAILlm": "openai",
    }
    return next((provider for name, provider in classes.items() if is_a(llm, name)), "")


def _ask_litellm(model: str) -> str:
    """The provider to which LiteLLM sends a name that has no prefix."""
    import litellm

    try:
        return str(litellm.get_llm_provider(model)[1])
    except litellm.exceptions.BadRequestError:
        return ""


def _is_redirected(llm: BaseLlm, provider: str, address: str) -> bool:
    """Whether calls go to some server other than the provider's, whose models may be anything."""
    if provider in _ADDRESSED:
        return False
    own = [
        address,
        getattr(llm, "base_url", None),
        getattr(getattr(llm, "client", None), "base_url", None),
    ]
    if is_a(llm, "LiteLlm"):
        arguments = adk_private.litellm_arguments(llm)
        own += [arguments.get("api_base"), arguments.get("base_url")]
        own += [getattr(arguments.get("client"), "base_url", None)]
        own += [getattr(sys.modules.get("litellm"), "api_base", None)]
    own += [os.environ.get(f"{provider.upper()}_{name}") for name in ("BASE_URL", "API_BASE")]
    server = next(filter(None, own), None)
    return bool(server) and urlsplit(str(server)).hostname != _OWN_HOSTS.get(provider, "")


def strip_provider(model: str) -> str:
    """Without the provider or the project that may stand before a model's name."""
    return model.rpartition("/")[2]
