"""Finds, before anything is spent, the assertions that a run could not check."""

from collections.abc import Sequence

from evalkit._util.errors import BadInput
from evalkit.adk.agents import tree
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.adk.models.access import ModelAccess
from evalkit.core.case import Case
from evalkit.parts.judge import Judge

_JUDGE = "assertions"


def check_prices(
    cases: Sequence[Case], judges: Sequence[Judge], agent: AgentUnderTest, models: ModelAccess
) -> None:
    """Refuses a `max_cost` that would leave every attempt without a verdict."""
    options = [judge.options for judge in judges if judge.name == _JUDGE]
    stated = [*options, *(case.assertions for case in cases if options and case.assertions)]
    if all(each.max_cost is None for each in stated):
        return
    for name, each in agent.agents.items():
        llm = models.for_agent(name, tree.own_model(each))
        if unpriced := llm.pricer.list_unpriced(llm.model):
            raise BadInput(f"max_cost cannot be checked. {llm.pricer.explain(unpriced[0])}")
