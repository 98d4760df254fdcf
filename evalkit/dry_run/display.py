"""A dry run's plan in the terminal."""

from collections.abc import Sequence

from evalkit._util import terminal
from evalkit._util.phrases import listed, money
from evalkit.config.models import LIST_CURRENCY
from evalkit.dry_run.plan import Estimate, Plan
from evalkit.store.sweep import JobSummary

MOST_NAMES = 10


def show(plan: Plan, title: str) -> None:
    terminal.say()
    terminal.say(title, "bold")
    terminal.say(f"Attempts: {describe_attempts(plan)}")
    terminal.say(f"Model calls: {describe_calls(plan)}")
    cost = _describe_cost(plan.cost, plan.currency)
    terminal.say(f"Cost: {cost}{' (simulated)' if plan.simulated else ''}")
    if len(plan.roles) > 1:
        for role, each in plan.roles.items():
            calls, cost = describe_calls(each), _describe_cost(each.cost, plan.currency)
            terminal.say(f"  {role}: {calls} calls, cost {cost}")
    if plan.unpriced:
        terminal.say(
            f"No price is known for {listed(plan.unpriced, MOST_NAMES)}. Give that of a million "
            "tokens in model.price_in and model.price_out, or by model in prices=FILE.",
            "yellow",
        )


def show_basis(plan: Plan) -> None:
    if plan.cost and plan.cost[1] and plan.currency in (None, LIST_CURRENCY):
        terminal.say("Prices that you did not give come from genai-prices, in US dollars.", "dim")
    if plan.basis:
        terminal.say("The ranges are estimates, and rest on this:", "dim")
    for line in plan.basis:
        terminal.say(f"  {line}", "dim")


def show_jobs(jobs: Sequence[tuple[JobSummary, Plan | None]]) -> None:
    rows = [
        [
            row.job,
            describe_attempts(plan),
            describe_calls(plan),
            _describe_cost(plan.cost, plan.currency),
        ]
        if plan
        else [row.job, "refused", "", ""]
        for row, plan in jobs
    ]
    terminal.say()
    terminal.table(["job", "attempts", "model calls", "cost"], rows)


def describe_attempts(plan: Plan) -> str:
    fewest, most = plan.fewest_attempts, plan.attempts
    return "unknown" if most is None else _span(f"{fewest:,}", f"{most:,}")


def describe_calls(estimate: Estimate) -> str:
    calls = estimate.model_calls
    return "unknown" if calls is None else _span(*(f"{each:,}" for each in calls))


def _describe_cost(cost: tuple[float, float] | None, currency: str | None) -> str:
    return "unknown" if cost is None else _span(*(money(each, currency) for each in cost))


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"
