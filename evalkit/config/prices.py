"""The file that `prices=` names: the user's own prices, by model."""

from pathlib import Path

from pydantic import NonNegativeFloat

from evalkit._util.errors import BadInput
from evalkit._util.files import read_data
from evalkit._util.options import validated
from evalkit.config.models import Prices


class _Entry(Prices):
    price_in: NonNegativeFloat
    price_out: NonNegativeFloat


def read_prices(path: Path | None) -> dict[str, Prices]:
    if path is None:
        return {}
    entries = read_data(path, "the prices") or {}
    if not isinstance(entries, dict):
        raise BadInput(f"{path} must hold lines like `my-model: {{price_in: 1, price_out: 4}}`.")
    return {str(name): validated(_Entry, each, f"{path}: {name}") for name, each in entries.items()}
