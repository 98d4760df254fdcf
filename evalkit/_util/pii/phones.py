"""Whether digits could be dialled, by the numbering plans in `phonenumbers`."""

from collections.abc import Iterator
from functools import lru_cache

from evalkit._util.pii.pseudonyms import compact

REGIONS = ("US", "GB", "FR", "DE", "ES", "IT", "NL", "IN", "AU", "BR", "MX", "JP")
"""For a number with no `+`. With every country's plan, nearly any digits would pass."""


@lru_cache(maxsize=4096)
def is_phone_number(text: str) -> bool:
    return any(_readings(text))


def _readings(text: str) -> Iterator[bool]:
    # Not at the top: most harvests hold no number that is in doubt.
    import phonenumbers
    from phonenumbers import PhoneNumberFormat

    digits = compact(text)
    for region in REGIONS[:1] if text.startswith("+") else REGIONS:
        try:
            number = phonenumbers.parse(text, region)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(number):
            # The parser forgives a missing trunk prefix, which people do not leave out.
            forms = (PhoneNumberFormat.NATIONAL, PhoneNumberFormat.E164)
            written = (compact(phonenumbers.format_number(number, form)) for form in forms)
            yield text.startswith("+") or digits in written
