"""Made-up e-mail addresses and numbers that behave as the real ones do.

A pseudonym depends only on the value, so it is the same in every harvest, however the value is
spaced. It keeps the value's layout, and passes its checksum exactly if the value does.
"""

import hashlib
import hmac
import os
import string
from collections.abc import Callable, Iterator

from stdnum import luhn
from stdnum.iso7064 import mod_97_10

SECRET = "EVALKIT_HARVEST_SECRET"

PHONE_TAIL = 8
"""The digits that a number's national and international forms have in common."""


def compact(text: str) -> str:
    return "".join(filter(str.isalnum, text)).upper()


def email(real: str) -> str:
    return f"person.{_seed(real.casefold()).hex()}@example.com"


def phone(real: str) -> str:
    digits = compact(real)
    # No 0 or 1, with which many countries let no exchange begin.
    tail = [str(2 + n % 8) for n in draws(digits[-PHONE_TAIL:])]
    return laid_out(real, digits[:-PHONE_TAIL] + "".join(tail[:PHONE_TAIL]))


def card(real: str) -> str:
    digits = compact(real)
    body = digits[:2] + _redrawn(digits)[2:-1]
    options = (body + last for last in string.digits)
    return laid_out(real, _alike(digits, options, luhn.is_valid))


def card_with_its_ending(real: str) -> str:
    """With the last four digits, which an agent's code may show in place of the number."""
    digits = compact(real)
    # One byte of the number, or whoever knows the bank could work the rest out from the ending.
    start = digits[:2] + "".join(str(n % 10) for n in draws(_seed(digits)[:1].hex()))
    options = (start[: len(digits) - 5] + each + digits[-4:] for each in string.digits)
    return laid_out(real, _alike(digits, options, luhn.is_valid))


def iban(real: str) -> str:
    code = compact(real)
    account = _redrawn(code)[4:]
    options = (f"{code[:2]}{check:02}{account}" for check in range(98, 1, -1))
    return laid_out(real, _alike(code, options, passes_mod_97))


BY_KIND: dict[str, Callable[[str], str]] = {
    "email": email,
    "iban": iban,
    "card": card,
    "phone": phone,
}


def passes_mod_97(code: str) -> bool:
    return mod_97_10.is_valid(code[4:] + code[:4])


def _alike(real: str, options: Iterator[str], check: Callable[[str], bool]) -> str:
    return next(each for each in options if check(each) == check(real))


def _seed(value: str) -> bytes:
    # Only three bytes, so that trying every possible number leaves many that fit.
    secret = os.environ.get(SECRET, "")
    return hmac.digest(secret.encode(), value.encode(errors="replace"), "sha256")[:3]


def draws(value: str, size: int = 64) -> bytes:
    return hashlib.shake_128(_seed(value)).digest(size)


def _redrawn(code: str) -> str:
    """A digit for each digit and a letter for each letter."""
    kinds = (string.digits if each.isdigit() else string.ascii_uppercase for each in code)
    return "".join(kind[n % len(kind)] for kind, n in zip(kinds, draws(code), strict=False))


def laid_out(real: str, code: str) -> str:
    new = iter(code)
    return "".join(
        (next(new).lower() if each.islower() else next(new)) if each.isalnum() else each
        for each in real
    )
