"""What LiteLLM's bundled table says of a model. It is read as a file, since the import is slow."""

import json
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

_FILE = "litellm/model_prices_and_context_window_backup.json"


def cached_share(model: str) -> float:
    """The price of cached input as a share of other input's: 1 where no discount is listed."""
    row = _row(model)
    cached, full = row.get("cache_read_input_token_cost"), row.get("input_cost_per_token")
    return cached / full if cached and full else 1


def takes_minimal_thinking(model: str) -> bool:
    """Not assumed of a model that is newer than the table, since the latest refuse it."""
    row = _row(model) if "flash" in model else {}
    return bool(row) and row.get("supports_minimal_reasoning_effort") is not False


def _row(model: str) -> dict[str, Any]:
    return _table().get(model) or _table().get(model.rpartition("/")[2], {})


@cache
def _table() -> dict[str, dict[str, Any]]:
    path = distribution("litellm").locate_file(_FILE)
    return dict(json.loads(Path(str(path)).read_bytes()))
