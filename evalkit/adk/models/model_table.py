"""What LiteLLM's bundled table says of a model. It is read as a file, since the import is slow."""

import json
import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

_FILE = "litellm/model_prices_and_context_window_backup.json"

_LONG_PROMPT = re.compile(r"input_cost_per_token_above_(\d+)k_tokens")

Row = dict[str, Any]
"""Empty for a model that is not listed."""


def find_prices(provider: str, model: str) -> Row:
    """The row with this provider's prices for the model.

    The table has zeros for models that are paid for in some other way, which are no price.
    """
    found: Row = _table().get(f"{provider}/{model}") or _table().get(model, {})
    # Some providers have several names, as in `vertex_ai-anthropic_models` and `bedrock_converse`.
    listed = str(found.get("litellm_provider")).startswith(provider)
    return found if listed and all(rates(found, 0)) else {}


def rates(row: Row, input_tokens: int) -> tuple[float, float]:
    """The prices of a token in and of a token out, which may be higher for a long prompt."""
    for tier in row.get("tiered_pricing", ()):
        if input_tokens >= tier.get("range", [0])[0]:
            row = row | tier
    steps = [int(match[1]) for match in map(_LONG_PROMPT.fullmatch, row) if match]
    step = max((each for each in steps if input_tokens > each * 1000), default=None)
    rate_in, rate_out = (
        row.get(f"{key}_above_{step}k_tokens") or row.get(key) or 0
        for key in ("input_cost_per_token", "output_cost_per_token")
    )
    return rate_in, rate_out


def cached_share(row: Row) -> float:
    """The price of cached input as a share of other input's: 1 where no discount is listed."""
    cached, full = row.get("cache_read_input_token_cost"), row.get("input_cost_per_token")
    return cached / full if cached and full else 1


def takes_minimal_thinking(model: str) -> bool:
    """Not assumed of a model that is newer than the table, since the latest refuse it."""
    row = find_row(model) if "flash" in model else {}
    return bool(row) and row.get("supports_minimal_reasoning_effort") is not False


def find_row(model: str) -> Row:
    return _table().get(model) or _table().get(model.rpartition("/")[2], {})


@cache
def _table() -> dict[str, Row]:
    path = distribution("litellm").locate_file(_FILE)
    return dict(json.loads(Path(str(path)).read_bytes()))
