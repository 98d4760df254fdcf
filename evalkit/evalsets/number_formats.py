"""A spreadsheet's value as the text that its number format shows, with English separators."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|e[+-]0+|y+|m+|d+|h+|s+(?:\.0+)?|.',
    re.IGNORECASE | re.DOTALL,
)
_DIGITS = ("0", "#", "?")
_WIDE = Context(prec=1000, rounding=ROUND_HALF_UP)

# Excel shows these two as the reader's own system writes dates, which the file does not record.
_SYSTEM_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_OTHER_LANGUAGE = re.compile(r"\[\$-(?!\w*09\]|F[48]00\]|en\b|x-sys)", re.IGNORECASE)
_DAY_ZERO = datetime(1899, 12, 31)


class UnknownFormat(Exception):
    """The format has a part that is not applied here, such as a fraction or a condition."""


def format_value(value: object, code: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _format_number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), code)
    if isinstance(value, date | time | timedelta):
        return _format_moment(value, _SYSTEM_DATES.get(code, code))
    return "" if value is None else str(value)


@lru_cache(maxsize=256)
def _split_sections(code: str) -> list[list[str]]:
    """The tokens for positive numbers and, where they differ, for negative ones and for zero."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        elif token.startswith(("[<", "[>", "[=")):
            raise UnknownFormat
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and its language, as in [$€-407]
        return token[2:-1].partition("-")[0]
    if token.startswith(("[", "_", "*")):  # a colour, or padding
        return ""
    return token.strip('"') if token.startswith('"') else token.removeprefix("\\")


def _format_number(number: Decimal, code: str) -> str:
    sections = _split_sections(code)
    index = 1 if number < 0 else 2 if number == 0 else 0
    has_own = index < len(sections) and "@" not in sections[index]
    tokens = sections[index if has_own else 0]
    sign, number = "-" if number < 0 and not has_own else "", abs(number)
    if not number.is_finite() or "/" in tokens:
        raise UnknownFormat
    if not any(token in _DIGITS for token in tokens):
        plain = f"{number:f}"
        shown = [
            plain if token.lower() in ("general", "@") else _literal(token) for token in tokens
        ]
    else:
        shown = _fill_digits(number * 100 ** tokens.count("%"), tokens)
    text = "".join(shown).strip()
    return sign + text if re.search("[1-9]", text) else text


def _fill_digits(number: Decimal, tokens: list[str]) -> list[str]:
    """The text for each token, with the number's digits in its placeholders."""
    shown = [_literal(token) for token in tokens]
    slots = [n for n, token in enumerate(tokens) if token in _DIGITS]
    point = tokens.index(".", 0, slots[-1]) if "." in tokens[: slots[-1]] else len(tokens)
    whole_slots, part_slots = [n for n in slots if n < point], [n for n in slots if n > point]
    grouped = False
    for n, token in enumerate(tokens):
        if token == "," and n > slots[0]:
            shown[n] = ""
            grouped |= n < slots[-1]
            number /= 1 if n < slots[-1] else 1000  # a comma after the digits counts in thousands
        elif token.lower().startswith(("e+", "e-")):
            if len(whole_slots) != 1:
                raise UnknownFormat
            digits, exponent = f"{float(number):.{len(part_slots)}e}".split("e")
            number, shown[n] = Decimal(digits), f"{token[0]}{int(exponent):+0{len(token) - 1}}"
    rounded = _WIDE.quantize(number, Decimal(10) ** -len(part_slots))
    whole, _, part = f"{rounded:f}".partition(".")
    part = part.rstrip("0").ljust(sum(tokens[n] == "0" for n in part_slots), "0")
    whole = whole.lstrip("0").zfill(sum(tokens[n] == "0" for n in whole_slots))
    if grouped:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    for place, n in enumerate(part_slots):
        shown[n] = part[place : place + 1]
    for n in reversed(whole_slots):
        whole, shown[n] = whole[:-1], whole[-1:]
    first = min(slots[0], point)
    shown[first] = whole + shown[first]
    return shown


def _format_moment(value: date | time | timedelta, code: str) -> str:
    tokens = _split_sections(code)[0]
    if isinstance(value, timedelta):
        moment = _DAY_ZERO + value
    elif isinstance(value, time):
        moment = datetime.combine(_DAY_ZERO, value)
    else:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    kinds = [token.lower() for token in tokens]
    if kinds == ["general"]:
        return str(value)
    if moment < _DAY_ZERO or (_OTHER_LANGUAGE.search(code) and re.search("mmm|ddd", code, re.I)):
        raise UnknownFormat
    units = [n for n, kind in enumerate(kinds) if re.fullmatch(r"\[?([ymdhs])\1*(\]|\.0+)?", kind)]
    letters = "".join(kinds[n].lstrip("[")[0] for n in units)
    shown = [moment.strftime("%p") if t.lower() == "am/pm" else _literal(t) for t in tokens]
    for place, n in enumerate(units):
        # An m means minutes after an hour or before a second, and otherwise the month.
        minutes = letters[:place].endswith("h") or letters[place + 1 :].startswith("s")
        shown[n] = _format_unit(moment, kinds[n], minutes=minutes, twelve="am/pm" in kinds)
    return "".join(shown).strip()


def _format_unit(moment: datetime, unit: str, *, minutes: bool, twelve: bool) -> str:
    if unit.startswith("["):  # elapsed time, as in [h]:mm
        length = timedelta(seconds={"h": 3600, "m": 60, "s": 1}[unit[1]])
        return str((moment - _DAY_ZERO) // length).zfill(len(unit) - 2)
    unit, point, decimals = unit.partition(".")
    letter, width = unit[0], len(unit)
    if letter == "y":
        return moment.strftime("%y" if width <= 2 else "%Y")
    if width > 2 and letter in "md":
        name = moment.strftime("%B" if letter == "m" else "%A")
        return {3: name[:3], 5: name[0]}.get(width, name)
    number = {
        "m": moment.minute if minutes else moment.month,
        "d": moment.day,
        "h": (moment.hour % 12 or 12) if twelve else moment.hour,
        "s": moment.second,
    }[letter]
    return f"{number:0{min(width, 2)}}{point}{moment.strftime('%f')[: len(decimals)]}"
