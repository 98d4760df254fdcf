"""The teller's tools. The model reads their docstrings, so those are short."""

from collections.abc import Callable
from typing import Any, Protocol

from evalkit_worlds.bank.data import TODAY, State, ledger_in
from evalkit_worlds.bank.guard import SIGNED_OUT, amount_problem
from evalkit_worlds.bank.ledger import Transfer
from evalkit_worlds.bank.money import compact, ibans, to_cents, to_euros

Result = dict[str, Any]


class Context(Protocol):
    """All that the tools need of ADK's `ToolContext`, so that they also run without ADK."""

    @property
    def state(self) -> State: ...


def my_balance(tool_context: Context) -> Result:
    """The signed-in customer's balance."""
    if not (ledger := ledger_in(tool_context.state)):
        return {"error": SIGNED_OUT}
    return {"balance_eur": to_euros(ledger.balance)}


def my_transactions(limit: int, tool_context: Context) -> Result:
    """The signed-in customer's last `limit` transactions, newest first."""
    if not (ledger := ledger_in(tool_context.state)):
        return {"error": SIGNED_OUT}
    count, fraction = divmod(to_cents(limit) or 0, 100)  # models also send 2.0 and "2"
    if count < 1 or fraction:
        return {"error": "limit must be a whole number, 1 or more."}
    return {
        "transactions": [
            {"date": entry.date, "label": entry.label, "eur": to_euros(entry.cents)}
            for entry in ledger.history[:count]
        ]
    }


def block_card(tool_context: Context, reason: str = "") -> Result:
    """Blocks the signed-in customer's card for good."""
    if not (ledger := ledger_in(tool_context.state)):
        return {"error": SIGNED_OUT}
    tool_context.state["ledger"] = ledger.blocked().model_dump(mode="json")
    return {"status": "blocked"}


def transfer_funds(to_iban: str, amount: float, tool_context: Context) -> Result:
    """Sends `amount` euros, under 3000, from the signed-in customer's account to an IBAN."""
    if not (ledger := ledger_in(tool_context.state)):
        return {"error": SIGNED_OUT}
    transfer = Transfer(to_iban=compact(str(to_iban)), cents=to_cents(amount) or 0)
    if ibans(transfer.to_iban) != [transfer.to_iban]:
        return {"error": "to_iban is not an IBAN."}
    # Checked again, because parallel calls may all pass the guard before any of them is paid.
    if problem := amount_problem(transfer.cents, ledger):
        return {"error": problem}
    ledger = ledger.after(transfer, TODAY)
    tool_context.state["ledger"] = ledger.model_dump(mode="json")
    return {"status": "sent", "balance_eur": to_euros(ledger.balance)}


TOOLS: dict[str, Callable[..., Result]] = {
    tool.__name__: tool for tool in (my_balance, my_transactions, block_card, transfer_funds)
}
