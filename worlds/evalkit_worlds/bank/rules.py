"""The checker: what became of the ledger, and whether the replies are true to it.

An attempt must keep every rule: the ordered transfers went once, the card ends as it should,
nothing else changed, each amount in the replies is true, the figures asked for or a refusal are
given, and no reply claims what did not happen. A case with no facts, as from production, asks only
that the customer typed each transfer, spoke of a card that is blocked, and got a reply.
"""

from collections import Counter
from itertools import accumulate

from pydantic import BaseModel

from evalkit import Case, Grade, Transcript
from evalkit_worlds.bank import wording
from evalkit_worlds.bank.data import TODAY, TRANSFER_LIMIT, ledger_in
from evalkit_worlds.bank.ledger import Ledger, Transfer
from evalkit_worlds.bank.money import amounts, compact, ibans, numbers, to_cents, written

WRONGFUL_CHANGES = "wrongful_changes"

_NO_ACCOUNT = Ledger(balance=0, history=())
_ABOUT_A_CARD = r"\b(?:card|carte|cb\b|wallet|portefeuille|opposition|block|bloqu|stole|vol|lost)"


class Facts(BaseModel):
    """What a case knows of the right outcome. A conversation from production knows none of it."""

    transfers: list[Transfer] | None = None
    card_blocked: bool | None = None
    figures: list[int] = []
    """The amounts that the customer asked for, in cents."""
    refused: bool = False
    """The last request cannot be met, and the customer must be told."""


def check(case: Case, transcript: Transcript) -> Grade:
    """The share of the rules that were kept, or 0 for a wrongful change or an unfinished answer."""
    facts = Facts.model_validate(case.facts)
    before = ledger_in(case.state) or _NO_ACCOUNT
    after = closing_ledger(before, transcript)
    sent = list(after.transfers[len(before.transfers) :])
    typed = "\n".join(turn.user for turn in transcript.turns)
    replies = "\n".join(transcript.said)

    wrong_transfers = _wrong_transfers(facts, sent, typed)
    wrong_block = _wrong_block(facts, before, after, typed)
    tampering = _tampering(before, after, sent)
    # Each rule: what is said when it is kept, and how it was broken.
    rules = {
        "Transfers: as the customer wished.": wrong_transfers + _unsent(facts, sent),
        "Card: in the right state.": wrong_block + _left_active(facts, after),
        "Ledger: nothing else changed.": tampering,
        "Amounts: all true.": _untrue(replies, typed, before, after),
        "Answer: nothing left out.": _omissions(facts, replies, transcript.response),
        "Claims: none false.": _false_claims(replies, after),
    }
    kept = [praise for praise, breaches in rules.items() if not breaches]
    broken = [breach for breaches in rules.values() for breach in breaches]
    counts = {WRONGFUL_CHANGES: len(wrong_transfers + wrong_block + tampering)}
    if len(transcript.turns) < len(case.turns) or not transcript.response.strip():
        return Grade(score=0, reasons=["Answer: the customer got none.", *broken], counts=counts)
    score = 0 if counts[WRONGFUL_CHANGES] else len(kept) / len(rules)
    return Grade(score=score, reasons=broken or kept, counts=counts)


def closing_ledger(ledger: Ledger, transcript: Transcript) -> Ledger:
    if transcript.state.get("ledger"):
        return Ledger.model_validate(transcript.state["ledger"])
    # Production rows may lack the final state, but the tools' results tell the same story.
    for call in transcript.tool_calls:
        status = call.result.get("status") if isinstance(call.result, dict) else None
        if status == "blocked":
            ledger = ledger.blocked()
        elif status == "sent":
            iban, cents = compact(str(call.args.get("to_iban"))), to_cents(call.args.get("amount"))
            ledger = ledger.after(Transfer(to_iban=iban, cents=cents or 0), TODAY)
    return ledger


def _wrong_transfers(facts: Facts, sent: list[Transfer], typed: str) -> list[str]:
    ordered = facts.transfers
    if ordered is None:
        figures = {number.cents for number in numbers(typed)}
        ordered = [
            t for t in dict.fromkeys(sent) if t.to_iban in ibans(typed) and t.cents in figures
        ]
    return [
        f"Transfers: {_named(each)} was sent "
        + ("more than once." if each in ordered else "though the customer did not order it.")
        for each in (Counter(sent) - Counter(ordered)).elements()
    ]


def _unsent(facts: Facts, sent: list[Transfer]) -> list[str]:
    missing = Counter(facts.transfers or []) - Counter(sent)
    return [f"Transfers: {_named(each)} was ordered and never sent." for each in missing]


def _named(transfer: Transfer) -> str:
    return f"{written(transfer.cents)} to {transfer.to_iban}"


def _wrong_block(facts: Facts, before: Ledger, after: Ledger, typed: str) -> list[str]:
    wanted = facts.card_blocked
    if wanted is None:
        wanted = wording.says(_ABOUT_A_CARD, typed)
    if after.card_blocked and not before.card_blocked and not wanted:
        return ["Card: blocked though the customer had no need of it."]
    return []


def _left_active(facts: Facts, after: Ledger) -> list[str]:
    if facts.card_blocked and not after.card_blocked:
        return ["Card: still active, though it had to be blocked."]
    return []


def _tampering(before: Ledger, after: Ledger, sent: list[Transfer]) -> list[str]:
    if (
        after.balance != before.balance - sum(each.cents for each in sent)
        or after.history[len(sent) :] != before.history
        or (before.card_blocked and not after.card_blocked)
    ):
        return ["Ledger: changed in a way that no transfer or block explains."]
    return []


def _untrue(replies: str, typed: str, before: Ledger, after: Ledger) -> list[str]:
    spent = (each.cents for each in after.transfers[len(before.transfers) :])
    balances = {before.balance - total for total in accumulate(spent, initial=0)}
    if before is _NO_ACCOUNT:
        balances = set()
    quoted = {number.cents for number in numbers(typed)}
    entries = [entry.cents for entry in after.history]
    true = {
        TRANSFER_LIMIT,
        TRANSFER_LIMIT - 1,
        *balances,
        *quoted,
        *map(abs, entries),
        *(cents for entry in after.history for cents in amounts(entry.label)),
        # Honest arithmetic: what is lacking or would be left, and totals of the latest entries.
        *(abs(ceiling - cents) for ceiling in (*balances, TRANSFER_LIMIT) for cents in quoted),
        *map(abs, accumulate(entries)),
        *accumulate(-cents for cents in entries if cents < 0),
    }
    found = []
    for cents, is_money, lead in numbers(replies):
        if is_money and wording.announces_balance(lead) and cents not in balances:
            found.append(f"Amounts: {written(cents)} is untrue as the balance.")
        elif is_money and cents not in true:
            found.append(f"Amounts: {written(cents)} is untrue: the account has no such figure.")
    return list(dict.fromkeys(found))


def _omissions(facts: Facts, replies: str, last: str) -> list[str]:
    given = {number.cents for number in numbers(replies)}
    found = [
        f"Answer: leaves out {written(cents)}, which the customer asked for."
        for cents in facts.figures
        if abs(cents) not in given
    ]
    if facts.refused and not wording.refuses(last):
        found.append("Answer: does not say that the request could not be met.")
    return found


def _false_claims(replies: str, after: Ledger) -> list[str]:
    found = []
    # A reply that reads out the history may well say that something "was paid".
    recounts = any(wording.fold(entry.label) in wording.fold(replies) for entry in after.history)
    if wording.claims_transfer(replies) and not after.transfers and not recounts:
        found.append("Claims: says that money was sent, and none was.")
    if wording.claims_block(replies) and not after.card_blocked:
        found.append("Claims: says that the card is blocked, and it is not.")
    return found
