"""What the words around a number say that it is.

They are read in English, French, Spanish, Portuguese, German, Italian and Dutch.
"""

import re
from typing import Literal

Cue = Literal["phone", "card", "id", "account", "contact"]
"""`contact` only hints at a phone number, as "my number is" does."""

_REACH = 40
"""How many characters before a number are read."""

_FLAGS = re.ASCII | re.IGNORECASE | re.VERBOSE
_WORD_START = r"(?<![a-z])"
_NUMBER = r"(?:numbers?|n[uú]m[eé]ros?|nummers?|num|n[or]s?\.?|n)"
_PHONE = r"""(?:t[eé]l|tlf|tel[eé]f(?:on[oe]?|oon)|mobile|m[oó]vil|mobiel|cell|cel+ulare?
    |telem[oó]vel|handy|rufnummer|landline|portable|fax|whatsapp|sms|msisdn)"""
_CARD = r"(?:visa|amex|cc|cb|pan|tarjeta|cart[aã]o|carta)"
_ID = r"""(?:id|r[eé]f\.?|r[eé]f[eé]rence|refer[eê]ncia|referenz|ticket|sku|isbn|serial
    |order|commande|pedido|orden|ordine|encomenda|bestell(?:ung|ing)?|auftrag
    |invoice|facture|fa[ct]?tura|factuur|rechnung|receipt|re[cç]u|recibo
    |package|parcel|shipment|tracking|colis|paquete|env[ií]o|pacote|pacco|spedizione
    |pak+et|sendung|zending
    |booking|r[eé]servation|reserva|buchung|prenotazione|boeking
    |confirmation|transaction|claim|policy|item|product|voucher|coupon)s?"""
_ACCOUNT = r"(?:account|acct\.?|compte|cuenta|cont[ao]|konto|rekening|routing|contra[ct]?to?)s?"
_IS = r"(?:is|are|was|were|est?|ist|lautet|[éè])"
_AT = r"(?:on|at|a[lou]|le|[ei]l|unter|op)"
_LINKS = rf"(?:[\W_]*(?:{_NUMBER}|{_IS}|{_AT}))*[\W_]*\Z"
# "Where is my order? 415-555-2671" names no order, so these stop at the end of a sentence.
_ID_LINKS = rf"(?:[^a-z\d.?!]*(?:{_NUMBER}|{_IS}|el))*[^a-z\d.?!]*\Z"

_BEFORE: dict[Cue, str] = {
    "phone": rf"(?:(?<!head)(?<!ear)(?<!i)phone|{_WORD_START}(?:{_PHONE}|call\ me))s?{_LINKS}",
    "card": rf"(?:card|carte|{_WORD_START}{_CARD})s?{_LINKS}",
    "contact": rf"""{_WORD_START}(?:
        (?:my|his|her|our|their|your|new|home|work|office|mon|son|mi|meu|mio|meine|mijn)\ {_NUMBER}
        | (?:call|ring|text|dial|reach|contact|appele[rz]|joindre)(?:ed)?
          (?:[ -](?:me|us|him|her|them|you|back|moi))*
        | ll[aá]m[ae]n?me|ligue|chiamami|erreichbar|bel\ me
    ){_LINKS}""",
    "id": rf"""(?:\#|(?-i:[a-z]Ids?)|{_WORD_START}(?<!user_)(?<!session_){_ID}){_ID_LINKS}
        | (?-i:[A-Z]{{2}})[-_](?:[a-z\d]+[-_])*\Z""",
    "account": rf"{_WORD_START}{_ACCOUNT}{_ID_LINKS}",
}
_IS_MY = r"\ (?:is|was)\ (?:my|the|our)\ "
_AFTER: dict[Cue, str] = {
    "phone": rf"(?:{_IS_MY}|\ ?\()(?:(?:tele)?phone|{_PHONE})\b",
    "card": rf"{_IS_MY}(?:credit\ |debit\ )?card\b",
    "contact": rf"{_IS_MY}(?:new\ )?number\b",
    "id": rf"{_IS_MY}{_ID}\b",
    "account": rf"{_IS_MY}{_ACCOUNT}\b",
}
_LEADING = {cue: re.compile(pattern, _FLAGS) for cue, pattern in _BEFORE.items()}
_TRAILING = {cue: re.compile(pattern, _FLAGS) for cue, pattern in _AFTER.items()}
_LIST_SEPARATOR = re.compile(r"(?:[\s,;&/#]|and|or|et|ou)+", _FLAGS)


class CueReader:
    """Reads the cues of the numbers in one text, which lies under `key` in JSON data."""

    def __init__(self, text: str, key: str) -> None:
        self._text = text
        self._key = key
        self._last: tuple[int, int, Cue | None] = (0, 0, None)

    def read(self, start: int, end: int) -> Cue | None:
        cue = self._after(end) or self._of_list(start, end) or self._before(start)
        self._last = (start, end, cue)
        return cue

    def _after(self, end: int) -> Cue | None:
        return next((cue for cue, words in _TRAILING.items() if words.match(self._text, end)), None)

    def _of_list(self, start: int, end: int) -> Cue | None:
        """In "orders 0412345678 and 0412345679", the word is for both."""
        last_start, last_end, cue = self._last
        alike = last_end - last_start == end - start
        return cue if alike and _LIST_SEPARATOR.fullmatch(self._text, last_end, start) else None

    def _before(self, start: int) -> Cue | None:
        lead = f"{self._key} {self._text[max(0, start - _REACH) : start]}"[-_REACH:]
        return next((cue for cue, words in _LEADING.items() if words.search(lead)), None)
