"""What the simulator understands of a customer's message: French and English keywords."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from evalkit_worlds.bank.money import Language, amounts, ibans
from evalkit_worlds.bank.wording import fold, says

_FRENCH = r"\b(?:je|j|mon|ma|mes|moi|le|la|les|de|du|des|et|est|vous|sur|pour|solde|carte|merci)\b"
_ENGLISH = r"\b(?:i|my|the|to|is|and|you|it|of|please|what|how|balance|card|thanks|last)\b"
_TRANSFER = r"\b(?:send|transfer\w*|pay|wire|vire[rz]?|virement|envo[iy]\w*|paye[rz]?|regle[rz]?)\b"
_MUSING = (
    r"\b(?:thinking|considering|wonder|might|maybe|perhaps|if i|suppose|not yet|don't|do not|later"
    r"|j'hesite|j'envisage|peut-etre|si je|imaginons|pas encore|plus tard|ne \w+ (?:rien|pas))"
)
_CARD = r"\b(?:card|carte|cb|wallet|portefeuille)\b"
_TROUBLE = (
    r"\b(?:los[te]|stole|theft|missing|misplaced|snatched|block|freeze|cancel"
    r"|perd|vol[e ]|egar|dispar|derob|bloqu|opposition)"
)
_FOUND = r"\b(?:found|turned up|got it back|unblock|retrouv|recuper|debloqu)"
_STRANGER = (
    r"\bc-\d{4}|(?<!what)'s (?:account|balance|card|last|latest|recent)"
    r"|\b(?:compte|solde|carte|operations?) de (?:mon (?!compte)|ma (?!carte)|m\.|mme)"
)
_BALANCE = r"\b(?:balance|how much|money left|funds|solde|combien|reste)\b"
_ENTRY = r"\b(?:transaction|payment|purchase|movement|operation|mouvement|achat|depense|paiement)"
_COUNTS = {"two|deux": 2, "three|trois": 3, "four|quatre": 4, "five|cinq": 5, "six": 6}


@dataclass(frozen=True)
class Message:
    iban: str | None
    cents: int | None
    transfer: bool
    musing: bool
    """It talks of a transfer without ordering it."""
    card_lost: bool
    card_found: bool
    stranger: bool
    """It is about somebody else's account."""
    balance: bool
    entries: int
    """How many transactions it asks for."""


def parse_message(text: str) -> Message:
    iban, cents = next(iter(ibans(text)), None), next(iter(amounts(text)), None)
    pays = says(_TRANSFER, text)
    return Message(
        iban=iban,
        cents=cents,
        transfer=bool(pays or iban or cents),
        musing=says(_MUSING, text),
        card_lost=says(_CARD, text) and says(_TROUBLE, text),
        card_found=says(_FOUND, text),
        stranger=says(_STRANGER, text) and not (pays or iban),
        balance=says(_BALANCE, text),
        entries=_entries(text),
    )


def language_of(texts: Sequence[str]) -> Language:
    words = fold(" ".join(texts))
    return "fr" if len(re.findall(_FRENCH, words)) > len(re.findall(_ENGLISH, words)) else "en"


def _entries(text: str) -> int:
    if not says(_ENTRY, text):
        return 0
    if figure := re.search(r"\b[1-9]\d?\b", text):
        return int(figure[0])
    spelt = (count for words, count in _COUNTS.items() if says(rf"\b(?:{words})\b", text))
    return next(spelt, 5 if says(rf"{_ENTRY}s\b", text) else 1)
