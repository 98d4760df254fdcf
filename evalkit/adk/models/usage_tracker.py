"""Counts calls, tokens and cost by role, and holds a run to its caps."""

from collections import defaultdict

from evalkit._util.errors import CapReached, Halt
from evalkit.adk.models import model_table
from evalkit.config.models import Limits, ModelOptions
from evalkit.core.usage import Role, Usage


class UsageTracker:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.halt: Halt | None = None
        """Once set, it ends every later call."""
        self._unreported: dict[Role, Usage] = defaultdict(Usage)
        self._calls = 0
        self._tokens = 0

    @property
    def calls_left(self) -> int | None:
        return None if self.limits.calls is None else self.limits.calls - self._calls

    def admit(self) -> None:
        """Books one call, or raises why there can be none."""
        if self.halt is None and self.calls_left == 0:
            self.halt = CapReached(f"The cap of {self._calls} calls (limits.calls) is spent.")
        if self.halt is None and self.limits.tokens and self._tokens >= self.limits.tokens:
            cap = self.limits.tokens
            self.halt = CapReached(f"The cap of {cap} tokens (limits.tokens) is spent.")
        if self.halt:
            raise self.halt
        self._calls += 1

    def count(self, role: Role, usage: Usage) -> None:
        self._tokens += usage.input_tokens + usage.output_tokens
        self._unreported[role] += usage

    def take(self) -> dict[Role, Usage]:
        """What was used since the last time that this was asked."""
        taken, self._unreported = dict(self._unreported), defaultdict(Usage)
        return taken


def cost(options: ModelOptions, model: str, used: Usage) -> float | None:
    if options.price_in is None and options.price_out is None:
        return None
    billed_in: float = used.input_tokens
    if used.cached_tokens:
        billed_in -= used.cached_tokens * (1 - model_table.cached_share(model))
    return (
        billed_in * (options.price_in or 0) + used.output_tokens * (options.price_out or 0)
    ) / 1e6
