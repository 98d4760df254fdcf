"""Numbers and lists in words, the same in every report."""

import math
from collections.abc import Sequence

SMALLEST_P = 0.001


def counted(number: int, noun: str) -> str:
    """As in "1 case" and "1,200 cases"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int) -> str:
    """As in "a, b and 3 more"."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def percent(share: float) -> str:
    """Whole, except that one failure in a thousand must not read as 100%."""
    if 1e-9 < share < 0.01 or 0.99 < share < 1 - 1e-9:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"


def money(amount: float, currency: str | None = None) -> str:
    """To four places, or more where a small amount would read as nothing."""
    places = 1 - math.floor(math.log10(abs(amount))) if amount else 0
    return f"{currency_sign(currency)}{amount:,.{max(4, places)}f}"


def currency_sign(code: str | None) -> str:
    return "US$" if code == "USD" else f"{code} " if code else ""


def signed(number: float, digits: int = 2, *, apart_from: float = 0) -> str:
    """As in "+0.25", with more digits where it would else read as zero, or as `apart_from`."""
    if abs(number) < 1e-10:
        return "0"
    return f"{number:+.{_count_digits(number, digits, 0, apart_from)}f}"


def points(share: float, *, apart_from: float = 0) -> str:
    """A difference of two rates, as in "+25"."""
    return signed(100 * share, 0, apart_from=100 * apart_from)


def copies(folded: int) -> str:
    return f"Copies of a case count as one: {counted(folded, 'case')} folded."


def p_value(p: float, *, bare: bool = False) -> str:
    """As in "p = 0.031", or `bare` for a table's cell."""
    if p < SMALLEST_P:
        return f"<{SMALLEST_P}" if bare else f"p < {SMALLEST_P}"
    figure = f"{p:.{_count_digits(p, 3, 0.05)}f}"
    return figure if bare else f"p = {figure}"


def _count_digits(number: float, fewest: int, *marks: float) -> int:
    """How many it takes to tell the number from each mark that it does not equal."""
    others = [mark for mark in marks if abs(number - mark) > 1e-10]
    enough = (n for n in range(fewest, 10) if all(round(number, n) != round(m, n) for m in others))
    return next(enough, 10)
