"""Amounts and IBANs as people write them, in French or in English. Money is counted in cents."""

import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Literal, NamedTuple

Language = Literal["fr", "en"]

# The countries of the Single Euro Payments Area, by the length of their IBANs. The length is what
# tells where an IBAN ends in a sentence, and that one has been cut short.
_COUNTRIES = {
    15: "NO",
    16: "BE",
    18: "DK FI NL",
    19: "SI",
    20: "AT EE LT LU",
    21: "CH HR LI LV",
    22: "BG DE GB IE VA",
    23: "GI",
    24: "AD CZ ES RO SE SK",
    25: "PT",
    26: "IS",
    27: "FR GR IT MC SM",
    28: "CY HU PL",
    31: "MT",
}
_SHAPES = "|".join(
    rf"(?:{names.replace(' ', '|')})\s*[0-9]\s*[0-9](?:\s*[a-z0-9]){{{length - 4}}}"
    for length, names in _COUNTRIES.items()
)
_IBAN = re.compile(rf"\b(?:{_SHAPES})\b", re.IGNORECASE)
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b|\b\d\d?[./]\d\d?[./]\d{2,4}\b")

_EURO = r"(?:€|(?<![a-z])eur(?:os?)?(?![a-z]))"
_NUMBER = re.compile(
    rf"""
    (?P<before>{_EURO}\ ?[-+−]?)?
    (?<!\d)(?<!\d[.,/:])
    (?P<units>[1-9]\d{{0,2}}(?P<gap>[ ,.'’])\d{{3}}(?:(?P=gap)\d{{3}}){{0,3}}|\d{{1,15}})
    (?:[.,](?P<decimals>\d\d?)|€(?P<cents>\d\d))?
    (?![.,]?\d)
    (?P<after>\ ?{_EURO}(?![-+−]?\d))?
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Number(NamedTuple):
    cents: int
    """Without its sign: a debit is as often written `54,90 €` as `-54,90 €`."""
    is_money: bool
    """It has a currency or two decimals."""
    lead: str
    """The words just before it."""


def numbers(text: str) -> Iterator[Number]:
    """Every number in a text, read as euros, but for those in dates and IBANs."""
    text = re.sub(r"[^\S\n]+", " ", text.replace("*", ""))  # no-break spaces, Markdown's bold
    text = _DATE.sub("#", _IBAN.sub(lambda hit: "#" if _is_iban(hit[0]) else hit[0], text))
    for hit in _NUMBER.finditer(text):
        decimals = hit["decimals"] or hit["cents"] or ""
        yield Number(
            cents=int(re.sub(r"\D", "", hit["units"]) + decimals.ljust(2, "0")),
            is_money=bool(hit["before"] or hit["after"]) or len(decimals) == 2,
            lead=text[max(0, hit.start() - 60) : hit.start()],
        )


def amounts(text: str) -> list[int]:
    """The sums of money in a text."""
    return [number.cents for number in numbers(text) if number.is_money]


def to_cents(euros: object) -> int | None:
    """A tool's argument in cents, or `None` if it is not a whole number of them."""
    try:
        exact = Decimal(str(euros))
    except InvalidOperation:
        return None
    if not exact.is_finite() or exact.adjusted() > 15:
        return None
    return int(exact * 100) if exact == round(exact, 2) else None


def to_euros(cents: int) -> str:
    """An amount for a tool's result. It is text, so that no float ever holds money."""
    return str(Decimal(cents).scaleb(-2))


def written(cents: int, language: Language = "en") -> str:
    sign, figure = "-" * (cents < 0), f"{Decimal(abs(cents)).scaleb(-2):,}"
    if language == "fr":
        return f"{sign}{figure.replace(',', ' ').replace('.', ',')} €"
    return f"{sign}€{figure}"


def compact(iban: str) -> str:
    return "".join(iban.split()).upper()


def ibans(text: str) -> list[str]:
    """The IBANs in a text, in compact form. Their shape is checked, and their checksum is not."""
    return [compact(found) for found in _IBAN.findall(text) if _is_iban(found)]


def _is_iban(shape: str) -> bool:
    # "de 12 euros pour mon voisin" has the length of a German IBAN, but not its digits.
    return 2 * sum(map(str.isdigit, shape)) > len(compact(shape))
