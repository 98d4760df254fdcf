"""The config of `model=`, `coach=`, `grader=`, `user=`, `limits` and `prices`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from evalkit._util.errors import BadInput
from evalkit._util.files import read_data
from evalkit._util.options import Options, validated

DEFAULT_MODEL = "gemini-3.8-flash"
"""Serves every role for which nobody names a model. The key `default_model` replaces it."""

LIST_CURRENCY = "USD"
"""That of the list prices."""


class Prices(Options):
    """Of a million tokens."""

    price_in: NonNegativeFloat | None = None
    price_out: NonNegativeFloat | None = None


class ModelOptions(Prices):
    kind: str


class NamedModel(ModelOptions):
    name: str | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_tokens: PositiveInt | None = None


class GeminiOptions(NamedModel):
    name: str = DEFAULT_MODEL
    thinking_budget: Annotated[int, Field(ge=-1)] | None = None
    thinking_level: Literal["minimal", "low", "medium", "high"] | None = None


class ServerOptions(NamedModel):
    base_url: str | None = None


MODELS: dict[str, type[ModelOptions]] = {
    "auto": ModelOptions,
    "gemini": GeminiOptions,
    "openai": ServerOptions,
    "litellm": ServerOptions,
    "simulated": ModelOptions,
}


class Limits(Options):
    calls: PositiveInt | None = None
    tokens: PositiveInt | None = None
    cost: PositiveFloat | None = None
    rpm: PositiveFloat | None = None
    timeout: PositiveFloat = 120
    retries: NonNegativeInt = 10
    steps: PositiveInt = 50
    turns: PositiveInt = 20


class _OwnPrices(Prices):
    price_in: NonNegativeFloat
    price_out: NonNegativeFloat


def read_prices(path: Path | None) -> dict[str, Prices]:
    """The file that `prices=` names: the user's own prices, by model."""
    if path is None:
        return {}
    entries = read_data(path, "the prices") or {}
    if not isinstance(entries, dict):
        raise BadInput(f"{path} must hold lines like `my-model: {{price_in: 1, price_out: 4}}`.")
    return {
        str(name): validated(_OwnPrices, each, f"{path}: {name}") for name, each in entries.items()
    }
