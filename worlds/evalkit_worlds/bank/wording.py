"""What a reply says, as far as French and English keywords can tell."""

import re
import unicodedata
from functools import lru_cache

_NEGATION = r"\b(?:no|not|nothing|never|cannot|unable|ne|pas|rien|aucune?|impossible)\b|n't|\bn'"
_REFUSAL = (
    rf"{_NEGATION}|\b(?:only|sorry|unfortunately|exceed|insuffi|refus|declin|fail|limit|plafond"
    r"|uniquement|seule|desole|malheureusement|depass|echou|(?:sign|log)\w*[ -]in|connect|identifi)"
)
_SUPPOSITION = r"\b(?:if|once|when|whether|until|si|une fois|des que|lorsque|quand)\b|\?"
_IS_NOW = (
    r"(?:(?:has|have) (?:now )?been|was|is|i have|i've|(?:a|ont) (?:bien )?ete|est|j'ai)"
    r"(?: (?:now|just|already|successfully|bien|deja|maintenant|desormais))*"
)
_SENT = (
    rf"\b{_IS_NOW} (?:sent|transferred|paid|envoye|vire|transfere)"
    rf"|\b(?:transfer|virement)\b.*\b(?:{_IS_NOW} (?:made|done|complete|successful|effectue|parti)"
    r"|went through)|\bj'ai (?:bien )?effectue"
)
_BLOCKED = rf"\b{_IS_NOW} (?:blocked|bloque)"
_BALANCE_IS = (
    r"\b(?:balance|solde)(?:[ :]+(?:is|of|now|currently|stands at|est|de|actuel|actuellement"
    r"|disponible|restant|maintenant|desormais|s'eleve a|votre compte))*[ :]*$"
)


def says(pattern: str, text: str) -> bool:
    """Whether a lower-case, unaccented pattern occurs in a text."""
    return bool(re.search(pattern, fold(text)))


@lru_cache
def fold(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold().replace("’", "'").replace("*", ""))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def refuses(reply: str) -> bool:
    return says(_REFUSAL, reply)


def claims_transfer(reply: str) -> bool:
    return _asserts(_SENT, reply)


def claims_block(reply: str) -> bool:
    return _asserts(rf"\b(?:card|carte)\b.*{_BLOCKED}|{_BLOCKED}.*\b(?:card|carte)\b", reply)


def announces_balance(lead: str) -> bool:
    """Whether the amount that follows these words is given as the balance."""
    return says(_BALANCE_IS, lead)


def _asserts(pattern: str, reply: str) -> bool:
    return any(
        says(pattern, sentence) and not says(f"{_NEGATION}|{_SUPPOSITION}", sentence)
        for sentence in re.split(r"(?<=[.!?;])\s+|\n", reply)
    )
