"""A plan: what a run would do and cost. It is `plan` in the JSON report of a dry run."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel

from evalkit.core.usage import Role, find_shared, is_mixed


class Estimate(BaseModel):
    model_calls: tuple[int, int] | None = (0, 0)
    """From low to high. `None` where nothing bounds them."""
    cost: tuple[float, float] | None = (0, 0)
    """`None` also where a model has no price."""
    unpriced: list[str] = []
    basis: list[str] = []
    """What the ranges rest on."""

    @staticmethod
    def add_up(parts: Sequence["Estimate"]) -> "Estimate":
        return Estimate.model_validate(
            {
                "model_calls": _add_ranges([each.model_calls for each in parts]),
                "cost": _add_ranges([each.cost for each in parts]),
                "unpriced": _merge([each.unpriced for each in parts]),
                "basis": _merge([each.basis for each in parts]),
            }
        )


class Plan(Estimate):
    attempts: int | None
    """The most that would be made. `None` for a loop that does not say."""
    fewest_attempts: int
    live_tools: list[str] = []
    roles: dict[Role, Estimate] = {}
    simulated: bool = False
    currency: str | None = None

    @classmethod
    def combine(cls, plans: Sequence[Self]) -> Self:
        """That of a sweep, from those of its jobs."""
        most = [each.attempts for each in plans]
        roles = dict.fromkeys(role for each in plans for role in each.roles)
        total = cls(
            **dict(Estimate.add_up(plans)),
            attempts=None if None in most else sum(filter(None, most)),
            fewest_attempts=sum(each.fewest_attempts for each in plans),
            live_tools=_merge([each.live_tools for each in plans]),
            roles={r: Estimate.add_up([p.roles[r] for p in plans if r in p.roles]) for r in roles},
            simulated=any(each.simulated for each in plans),
            currency=find_shared(each.currency for each in plans),
        )
        if is_mixed(each.currency for each in plans):
            total.cost = None
            for estimate in total.roles.values():
                estimate.cost = None
        return total


def _add_ranges(ranges: Sequence[tuple[float, float] | None]) -> tuple[float, float] | None:
    known = [each for each in ranges if each]
    if len(known) < len(ranges):
        return None
    return sum(low for low, _ in known), sum(high for _, high in known)


def _merge(lists: Sequence[list[str]]) -> list[str]:
    return list(dict.fromkeys(item for each in lists for item in each))
