"""Hosted models' list prices, from the table that genai-prices bundles. Nothing is downloaded."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_PROVIDERS = {"azure_ai": "azure", "fireworks_ai": "fireworks"}
"""LiteLLM's names that the table does not know."""


def find_prices(provider: str | None, model: str) -> ModelInfo | None:
    """The model as this provider lists it, or with no provider, as its maker does.

    The table has zeros for models that are paid for in some other way, which are no price.
    """
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(), model, provider_id=_PROVIDERS.get(provider or "", provider))
    except LookupError:
        return None
    return found.model if all(rates(found.model, 0)) else None


def rates(listed: ModelInfo, input_tokens: int) -> tuple[float, float]:
    """The prices of a token in and of a token out, which may be higher for a long prompt."""
    prices = _in_force(listed)
    return _rate(prices, "input_mtok", input_tokens), _rate(prices, "output_mtok", input_tokens)


def cached_share(listed: ModelInfo, input_tokens: int) -> float:
    """The price of cached input as a share of other input's: 1 where no discount is listed."""
    prices = _in_force(listed)
    cached = _rate(prices, "cache_read_mtok", input_tokens)
    return cached / _rate(prices, "input_mtok", input_tokens) if cached else 1


def _in_force(listed: ModelInfo) -> ModelPrice:
    """Asked for each call, since a price may change in the middle of a run."""
    return listed.get_prices(datetime.now(UTC))


def _rate(prices: ModelPrice, key: str, input_tokens: int) -> float:
    from genai_prices.types import calc_unit_price

    return float(calc_unit_price(getattr(prices, key), 1, input_tokens, per=1_000_000))
