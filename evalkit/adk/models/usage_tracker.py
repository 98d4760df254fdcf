"""Counts calls, tokens and cost by role, and holds a run to its caps."""

from collections import defaultdict

from evalkit._util.errors import CapReached, Halt
from evalkit._util.phrases import currency_sign, money
from evalkit.config.models import Limits
from evalkit.core.usage import Role, Usage


class UsageTracker:
    def __init__(self, limits: Limits, currency: str | None) -> None:
        self.limits, self.currency = limits, currency
        self.halt: Halt | None = None
        """Once set, it ends every later call."""
        self._unreported: dict[Role, Usage] = defaultdict(Usage)
        self._calls = 0
        self._tokens = 0
        self._answered = 0
        self._cost = 0.0

    @property
    def calls_left(self) -> int | None:
        """About how many more calls the caps on calls and on cost allow. `None` is no limit."""
        left = [] if self.limits.calls is None else [self.limits.calls - self._calls]
        if self.limits.cost and not self._answered:
            left.append(1)  # nothing says yet what a call costs
        elif self.limits.cost and self._cost:
            left.append(int((self.limits.cost - self._cost) / self._cost * self._answered))
        return min(left, default=None)

    def admit(self) -> None:
        """Books one call, or raises why there can be none."""
        if self.halt is None and self._calls == self.limits.calls:
            self.halt = CapReached(f"The cap of {self._calls} calls (limits.calls) is spent.")
        if self.halt is None and self.limits.tokens and self._tokens >= self.limits.tokens:
            cap = self.limits.tokens
            self.halt = CapReached(f"The cap of {cap} tokens (limits.tokens) is spent.")
        if self.halt is None and self.limits.cost and self._cost >= self.limits.cost:
            self.halt = CapReached(
                f"The cap of {currency_sign(self.currency)}{self.limits.cost:g} (limits.cost) is "
                f"spent: the calls have cost {money(self._cost, self.currency)}."
            )
        if self.halt:
            raise self.halt
        self._calls += 1

    def count(self, role: Role, usage: Usage) -> None:
        self._tokens += usage.input_tokens + usage.output_tokens
        self._answered += usage.calls
        self._cost += usage.cost or 0
        self._unreported[role] += usage

    def take(self) -> dict[Role, Usage]:
        """What was used since the last time that this was asked."""
        taken, self._unreported = dict(self._unreported), defaultdict(Usage)
        for usage in taken.values():
            usage.currency = self.currency
        return taken
