"""Calls and their cost as ranges, and the guesses that stand in where nothing was measured."""

import json
import math
from collections.abc import Sequence

from evalkit.adk.models.managed import ManagedLlm
from evalkit.core.case import Case
from evalkit.core.usage import Usage
from evalkit.dry_run.plan import Estimate

Range = tuple[float, float]

CHARACTERS_PER_TOKEN = 4
TOKENS_OUT = (20, 2000)
"""Of one reply, from a short answer to one with thinking."""
TOKENS_ADDED = 2000
"""To one request at most, by what is not known beforehand, such as tool results and replies."""
TOKENS_REWRITTEN = 1000
"""That a coach may add to an instruction."""


def count_tokens(*values: object) -> int:
    text = "".join(each if isinstance(each, str) else json.dumps(each) for each in values)
    return math.ceil(len(text) / CHARACTERS_PER_TOKEN)


def count_said(case: Case) -> int:
    """The tokens of the case's own text. Attached files are left out."""
    return count_tokens(*(turn.user for turn in case.turns), case.scenario or "")


def multiply(first: Range, second: Range) -> Range:
    return first[0] * second[0], first[1] * second[1]


def round_out(calls: Range) -> tuple[int, int]:
    return math.floor(calls[0] + 1e-9), math.ceil(calls[1] - 1e-9)


def price_calls(
    llms: Sequence[ManagedLlm], calls: Range, tokens_in: Range, tokens_out: Range, basis: str
) -> Estimate:
    """Calls of this size, from all on the cheapest of the models to all on the dearest."""
    unpriced = list_unpriced(llms) if calls[1] else []
    each_call: list[list[float]] = [[], []]
    for llm in llms:
        cap = getattr(llm.endpoint.options, "max_tokens", None) or math.inf
        for name in llm.pricer.list_reachable(llm.model):
            price = llm.pricer.find(name)
            for end, costs in enumerate(each_call):
                size = round(tokens_in[end]), round(min(tokens_out[end], cap))
                used = Usage(input_tokens=size[0], output_tokens=size[1])
                costs.append(price.cost(used) if price else 0)
    cost = multiply(calls, (min(each_call[0], default=0), max(each_call[1], default=0)))
    return Estimate(
        model_calls=round_out(calls),
        cost=None if unpriced else cost,
        unpriced=unpriced,
        basis=[basis] if calls[1] else [],
    )


def list_unpriced(llms: Sequence[ManagedLlm]) -> list[str]:
    return list(
        dict.fromkeys(name for each in llms for name in each.pricer.list_unpriced(each.model))
    )
