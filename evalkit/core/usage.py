"""What the models of a run used: calls, tokens and money, by role."""

from collections import Counter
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
    """`None` where no price is configured."""
    answered_by: dict[str, int] = {}
    """Replies, reused ones too, by the model that gave them."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [each.cost for each in (self, other) if each.cost is not None]
        answered_by = Counter(self.answered_by) + Counter(other.answered_by)
        counts = {name: n + getattr(other, name) for name, n in self if isinstance(n, int)}
        return Usage(**counts, cost=sum(costs) if costs else None, answered_by=answered_by)
