"""A customer's account, as it is kept in the session's state."""

from pydantic import BaseModel


class Entry(BaseModel, frozen=True):
    date: str
    label: str
    cents: int


class Transfer(BaseModel, frozen=True):
    to_iban: str
    cents: int


class Ledger(BaseModel, frozen=True):
    balance: int
    """In cents."""
    history: tuple[Entry, ...]
    """Newest first."""
    card_blocked: bool = False
    transfers: tuple[Transfer, ...] = ()
    """Those made in this session, oldest first."""

    def after(self, transfer: Transfer, date: str) -> "Ledger":
        entry = Entry(date=date, label=f"Virement {transfer.to_iban}", cents=-transfer.cents)
        return Ledger(
            balance=self.balance - transfer.cents,
            history=(entry, *self.history),
            card_blocked=self.card_blocked,
            transfers=(*self.transfers, transfer),
        )

    def blocked(self) -> "Ledger":
        return self.model_copy(update={"card_blocked": True})
