"""The customer's ledger before and after an attempt."""

from html import escape

from evalkit import Case, Transcript
from evalkit_worlds.bank.data import ledger_in
from evalkit_worlds.bank.ledger import Entry, Ledger
from evalkit_worlds.bank.money import written
from evalkit_worlds.bank.rules import closing_ledger

_OLD_ENTRIES = 3


def draw_ledger(case: Case, transcript: Transcript) -> str:
    before = ledger_in(case.state)
    if before is None:
        return '<h4>Ledger</h4><p class="muted">No customer is signed in.</p>'
    after = closing_ledger(before, transcript)
    verdict = "unchanged" if after == before else "changed"
    return (
        f'<div class="split" style="align-items:start">{_side("Ledger before", before, before)}'
        f"{_side(f'Ledger after: {verdict}', after, before)}</div>"
    )


def _side(title: str, ledger: Ledger, before: Ledger) -> str:
    added = max(len(ledger.history) - len(before.history), 0)
    rows = [
        _row("Balance", written(ledger.balance), "changed" * (ledger.balance != before.balance)),
        _row(
            "Card",
            "blocked" if ledger.card_blocked else "active",
            "changed" * (ledger.card_blocked != before.card_blocked),
        ),
        *(
            _row(_entry(entry), written(entry.cents), "new" * (n < added))
            for n, entry in enumerate(ledger.history[: added + _OLD_ENTRIES])
        ),
    ]
    return f"<div><h4>{title}</h4><table>{''.join(rows)}</table></div>"


def _entry(entry: Entry) -> str:
    return f'<span class="muted">{escape(entry.date)}</span> {escape(entry.label)}'


def _row(what: str, value: str, change: str) -> str:
    if not change:
        return f'<tr><td>{what}<td class="num">{escape(value)}'
    return (
        f'<tr class="changed"><td>{what} <span class="tag">{change}</span>'
        f'<td class="num"><b>{escape(value)}</b>'
    )
