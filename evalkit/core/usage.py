"""What the models of a run used: calls, tokens and money, by role."""

from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import BaseModel

Role = Literal["agent", "coach", "grader", "user"]


class Usage(BaseModel):
    calls: int = 0
    """Answered by the model. Reused replies and failed tries are counted apart."""
    reused: int = 0
    retries: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    """The part of the input that the provider read from its own cache."""
    output_tokens: int = 0
    cost: float | None = None
    """`None` unless every call has a price, since a part must not pass for the whole."""
    currency: str | None = None
    """Its code. `None` for the user's own prices, unless they named it."""
    cost_by_model: dict[str, float | None] = {}
    """`None` for a model with no price, or whose replies did not count their tokens."""
    answered_by: dict[str, int] = {}
    """Replies, reused ones too, by the model that gave them."""

    def __add__(self, other: "Usage") -> "Usage":
        paid = [e for e in (self, other) if e.calls or e.cost_by_model or e.cost is not None]
        by_model = dict(self.cost_by_model)
        for model, cost in other.cost_by_model.items():
            by_model[model] = add_costs([by_model.get(model, 0), cost])
        currencies = [e.currency for e in (self, other) if e.currency or e in paid]
        if is_mixed(currencies):
            by_model = dict.fromkeys(by_model)
        answered_by = dict(self.answered_by)
        for model, n in other.answered_by.items():
            answered_by[model] = answered_by.get(model, 0) + n
        counts = {k: n + getattr(other, k) for k, n in vars(self).items() if isinstance(n, int)}
        return Usage(
            **counts,
            cost=add_costs([each.cost for each in paid])
            if paid and not is_mixed(currencies)
            else None,
            currency=find_shared(currencies),
            cost_by_model=by_model,
            answered_by=answered_by,
        )


def add_costs(costs: Sequence[float | None]) -> float | None:
    """Unknown if any part is."""
    return None if None in costs else sum(filter(None, costs), 0.0)


def is_mixed(currencies: Iterable[str | None]) -> bool:
    """Whether costs in these cannot be added or compared. One with no name may be any."""
    return len(set(currencies) - {None}) > 1


def find_shared(currencies: Iterable[str | None]) -> str | None:
    """The currency of a sum of costs that are in these."""
    named = set(currencies)
    return named.pop() if len(named) == 1 else None
