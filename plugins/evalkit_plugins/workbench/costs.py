"""Amounts of money as a person reads them."""

from evalkit._util.phrases import counted, currency_sign, listed, money
from evalkit.store.history import History


def spell_amount(amount: float, currency: str | None) -> str:
    figure = f"{amount:,.2f}" if amount >= 0.1 or not amount else money(amount)
    return currency_sign(currency) + figure if currency else f"{figure} in your prices' currency"


def describe_spent(history: History) -> str:
    """By every model of a run, over all its resumes. Empty if none was called."""
    used = history.total_usage
    if not used.calls:
        return ""
    calls = counted(used.calls, "model call")
    if history.manifest.simulated:
        return f"Total cost: nothing, for {calls} that were simulated."
    if used.cost is not None:
        return f"Total cost: {spell_amount(used.cost, used.currency)}, for {calls}."
    known = sum(filter(None, used.cost_by_model.values()))
    unpriced = [model for model, cost in used.cost_by_model.items() if cost is None]
    total = f"at least {spell_amount(known, used.currency)}" if known else "unknown"
    return f"Total cost: {total}, for {calls}. No cost is known for {listed(unpriced, 3)}."
